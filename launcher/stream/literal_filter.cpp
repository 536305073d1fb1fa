#include "stream/literal_filter.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <limits>
#include <stdexcept>

namespace gpurun {
namespace {

constexpr unsigned slot_bits = 14;
// The sieve is sparse, so that few samples pass it, and still fits the processor's nearer caches.
constexpr unsigned sieve_bits = 19;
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

}  // namespace

LiteralFilter::LiteralFilter() : passes_{{8, 8}, {4, 4}, {2, 1}} {}

void LiteralFilter::add(std::string_view literal, int owner) {
  std::string folded(literal);
  std::ranges::transform(folded, folded.begin(), fold);
  const auto covered = [](const Pass& pass) { return pass.width + pass.stride - 1; };
  Pass& pass = *std::ranges::find_if(passes_, [&](const Pass& p) { return covered(p) <= folded.size(); });
  if (pass.samples.size() + pass.stride > std::numeric_limits<std::uint16_t>::max()) {
    throw std::length_error("the rules hold more than 8,000 alternatives");
  }
  pass.first_sample.resize(std::size_t{1} << slot_bits);
  pass.sieve.resize((std::size_t{1} << sieve_bits) / 64);
  // Messages tend to start alike ("NCCL WARN", "CUDA error") and end in their own way.
  const std::size_t window = folded.size() - covered(pass);
  for (std::size_t offset = window; offset < window + pass.stride; ++offset) {
    std::uint64_t bytes = 0;
    std::memcpy(&bytes, &folded[offset], pass.width);
    pass.sieve[hash_of(bytes) / 64] |= std::uint64_t{1} << hash_of(bytes) % 64;
    std::uint16_t& first = pass.first_sample[slot_of(bytes)];
    pass.samples.push_back(
        {bytes, static_cast<std::uint32_t>(literals_.size()), static_cast<std::uint32_t>(offset), first});
    first = static_cast<std::uint16_t>(pass.samples.size());
  }
  literals_.push_back({std::move(folded), owner});
}

void LiteralFilter::verify(const Pass& pass, std::uint64_t bytes, std::string_view text, std::size_t at,
                           std::vector<Hit>& hits) const {
  for (std::uint16_t index = pass.first_sample[slot_of(bytes)]; index != 0;) {
    const Sample& sample = pass.samples[index - 1];
    index = sample.next;
    if (sample.bytes != bytes || sample.offset > at) continue;
    const Literal& literal = literals_[sample.literal];
    const std::string_view candidate = text.substr(at - sample.offset, literal.folded.size());
    if (std::ranges::equal(candidate, literal.folded, {}, fold)) {
      hits.push_back({at - sample.offset, literal.owner});
    }
  }
}

template <typename Word, std::size_t Stride>
void LiteralFilter::scan(const Pass& pass, std::string_view text, std::vector<Hit>& hits) const {
  if (pass.samples.empty()) return;
  const std::uint64_t* const sieve = pass.sieve.data();
  const char* const data = text.data();
  const std::size_t end = text.size() < sizeof(Word) ? 0 : text.size() - sizeof(Word) + 1;
  // Survivors are gathered without a branch, which the processor could not predict.
  std::array<std::size_t, 256> survivors;
  for (std::size_t at = 0; at < end;) {
    std::size_t count = 0;
    const std::size_t stop = std::min(end, at + survivors.size() * Stride);
#pragma GCC unroll 4
    for (; at < stop; at += Stride) {
      const std::size_t hash = hash_of(load_folded<Word>(data + at));
      survivors[count] = at;
      count += sieve[hash / 64] >> hash % 64 & 1U;
    }
    for (std::size_t i = 0; i < count; ++i)
      verify(pass, load_folded<Word>(data + survivors[i]), text, survivors[i], hits);
  }
}

void LiteralFilter::find_all(std::string_view text, std::vector<Hit>& hits) const {
  scan<std::uint64_t, 8>(passes_[0], text, hits);
  scan<std::uint32_t, 4>(passes_[1], text, hits);
  scan<std::uint16_t, 1>(passes_[2], text, hits);
}

}  // namespace gpurun
