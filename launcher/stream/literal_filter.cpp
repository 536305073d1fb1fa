#include "stream/literal_filter.hpp"

#include <algorithm>
#include <bit>
#include <cstring>

namespace gpurun {
namespace {

constexpr unsigned slot_bits = 14;
// The sieve is sparse, so that few samples pass it, and still fits the processor's nearer caches. Short
// literals are few enough for a whole byte to each hash, which is twice as quick to test as a bit.
constexpr unsigned sieve_bits = 20;
// Setting this bit maps A-Z to a-z. It merges a few other bytes too, which RE2 then tells apart.
constexpr std::uint64_t case_bits = 0x2020202020202020;

constexpr std::size_t hash_of(std::uint64_t bytes) { return bytes * 0x9E3779B97F4A7C15 >> (64 - sieve_bits); }
constexpr std::size_t slot_of(std::uint64_t bytes) { return hash_of(bytes) >> (sieve_bits - slot_bits); }
constexpr char fold(char c) { return static_cast<char>(c | ' '); }

template <typename Word>
std::uint64_t load_folded(const char* at) {
  Word word = 0;
  std::memcpy(&word, at, sizeof word);
  return word | static_cast<Word>(case_bits);
}

/// Where to take a literal's samples, so that healthy output seldom has them. Messages tend to start alike
/// ("CUDA error") and end in their own way, so the last such place is taken.
std::size_t rarest_window(std::string_view folded, std::size_t width, std::size_t stride) {
  static const std::string everyday = [] {
    std::string words = "[rank0]: NCCL INFO step | loss: epoch iteration batch lr: grad_norm: tokens/s: count "
                        "time: memory checkpoint Channel accuracy learning_rate samples train eval model data comm     ";
    std::ranges::transform(words, words.begin(), fold);
    return words;
  }();
  std::size_t best = folded.size() - (width + stride - 1);
  std::size_t fewest = stride + 1;
  for (std::size_t window = best + 1; width == 4 && window-- > 0 && fewest > 0;) {
    std::size_t common = 0;
    for (std::size_t i = 0; i < stride; ++i) common += everyday.find(folded.substr(window + i, width)) == std::string::npos ? 0 : 1;
    if (common < fewest) best = window;
    fewest = std::min(fewest, common);
  }
  return best;
}

bool equals_folded(std::string_view text, std::string_view folded) {
  if (text.size() != folded.size()) return false;
  for (; text.size() >= 8; text.remove_prefix(8), folded.remove_prefix(8)) {
    if (load_folded<std::uint64_t>(text.data()) != load_folded<std::uint64_t>(folded.data())) return false;
  }
  return std::ranges::equal(text, folded, {}, fold);
}

}  // namespace

LiteralFilter::LiteralFilter() : passes_{{8, 8}, {4, 4}, {2, 1}} {}

void LiteralFilter::add(std::string_view literal, int owner) {
  std::string folded(literal);
  std::ranges::transform(folded, folded.begin(), fold);
  const auto covered = [](const Pass& pass) { return pass.width + pass.stride - 1; };
  Pass& pass = *std::ranges::find_if(passes_, [&](const Pass& p) { return covered(p) <= folded.size(); });
  
  pass.first_sample.resize(std::size_t{1} << slot_bits);
  pass.sieve.resize((std::size_t{1} << sieve_bits) / 8);
  const std::size_t window = rarest_window(folded, pass.width, pass.stride);
  for (std::size_t offset = window; offset < window + pass.stride; ++offset) {
    std::uint64_t bytes = 0;
    std::memcpy(&bytes, &folded[offset], pass.width);
    pass.sieve[hash_of(bytes) / 8] |= pass.width == 8 ? 1U << hash_of(bytes) % 8 : 1U;
    std::uint32_t& first = pass.first_sample[slot_of(bytes)];
    pass.samples.push_back(
        {bytes, static_cast<std::uint32_t>(literals_.size()), static_cast<std::uint32_t>(offset), first});
    first = static_cast<std::uint32_t>(pass.samples.size());
  }
  literals_.push_back({std::move(folded), owner});
}

void LiteralFilter::verify(const Pass& pass, std::uint64_t bytes, std::string_view text, std::size_t at,
                           std::vector<Hit>& hits) const {
  for (std::uint32_t index = pass.first_sample[slot_of(bytes)]; index != 0;) {
    const Sample& sample = pass.samples[index - 1];
    index = sample.next;
    if (sample.bytes != bytes || sample.offset > at) continue;
    const Literal& literal = literals_[sample.literal];
    const std::size_t start = at - sample.offset;
    if (equals_folded(text.substr(start, literal.folded.size()), literal.folded))
      hits.push_back({start, start + literal.folded.size(), literal.owner});
  }
}

template <typename Word, std::size_t Stride>
void LiteralFilter::scan(const Pass& pass, std::string_view text, std::vector<Hit>& hits) const {
  if (pass.samples.empty()) return;
  const std::uint8_t* const sieve = pass.sieve.data();
  const auto passes = [&](std::size_t at) -> std::uint64_t {
    const std::size_t hash = hash_of(load_folded<Word>(text.data() + at));
    return sizeof(Word) == 8 ? sieve[hash / 8] >> hash % 8 & 1U : sieve[hash / 8];
  };
  const std::size_t end = text.size() < sizeof(Word) ? 0 : text.size() - sizeof(Word) + 1;
  // Survivors are gathered in a register: a branch would be mispredicted, and where speculative store bypass
  // is off, a store to a computed place holds up every later load.
  constexpr std::size_t batch = 16;
  std::size_t at = 0;
  for (; at + batch * Stride <= end; at += batch * Stride) {
    std::uint64_t survivors = 0;
#pragma GCC unroll 16
    for (std::size_t i = 1; i <= batch; ++i) survivors = survivors * 2 + passes(at + (batch - i) * Stride);
    for (; survivors != 0; survivors &= survivors - 1) {
      const std::size_t place = at + static_cast<std::size_t>(std::countr_zero(survivors)) * Stride;
      verify(pass, load_folded<Word>(text.data() + place), text, place, hits);
    }
  }
  for (; at < end; at += Stride) {
    if (passes(at) != 0) verify(pass, load_folded<Word>(text.data() + at), text, at, hits);
  }
}

void LiteralFilter::find_all(std::string_view text, std::vector<Hit>& hits) const {
  scan<std::uint64_t, 8>(passes_[0], text, hits);
  scan<std::uint32_t, 4>(passes_[1], text, hits);
  scan<std::uint16_t, 1>(passes_[2], text, hits);
}

}  // namespace gpurun
