#include "stream/literal_filter.hpp"

#include <algorithm>
#include <cstring>
#include <limits>
#include <stdexcept>

namespace gpurun {
namespace {

constexpr unsigned hash_bits = 16;
// Setting this bit maps A-Z to a-z. It merges a few other bytes too, which RE2 then tells apart.
constexpr std::uint64_t case_bits = 0x2020202020202020;

constexpr std::size_t slot_of(std::uint64_t bytes) { return bytes * 0x9E3779B97F4A7C15 >> (64 - hash_bits); }
constexpr char fold(char c) { return static_cast<char>(c | ' '); }

template <typename Word>
std::uint64_t load_folded(const char* at) {
  Word word = 0;
  std::memcpy(&word, at, sizeof word);
  return word | static_cast<Word>(case_bits);
}

}  // namespace

LiteralFilter::LiteralFilter() : passes_{{8, 8, {}, {}}, {4, 4, {}, {}}, {2, 1, {}, {}}} {}

void LiteralFilter::add(std::string_view literal, int owner) {
  std::string folded(literal);
  std::ranges::transform(folded, folded.begin(), fold);
  const auto covered = [](const Pass& pass) { return pass.width + pass.stride - 1; };
  Pass& pass = *std::ranges::find_if(passes_, [&](const Pass& p) { return covered(p) <= folded.size(); });
  if (pass.samples.size() + pass.stride > std::numeric_limits<std::uint16_t>::max()) {
    throw std::length_error("the rules hold more than 8,000 alternatives");
  }
  pass.first_sample.resize(std::size_t{1} << hash_bits);
  // Messages tend to start alike ("NCCL WARN", "CUDA error") and end in their own way.
  const std::size_t window = folded.size() - covered(pass);
  for (std::size_t offset = window; offset < window + pass.stride; ++offset) {
    std::uint64_t bytes = 0;
    std::memcpy(&bytes, &folded[offset], pass.width);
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
  const std::uint16_t* const table = pass.first_sample.data();
  const char* const data = text.data();
  for (std::size_t at = 0; at + sizeof(Word) <= text.size(); at += Stride) {
    const std::uint64_t bytes = load_folded<Word>(data + at);
    if (table[slot_of(bytes)] != 0) [[unlikely]] {
      verify(pass, bytes, text, at, hits);
    }
  }
}

void LiteralFilter::find_all(std::string_view text, std::vector<Hit>& hits) const {
  scan<std::uint64_t, 8>(passes_[0], text, hits);
  scan<std::uint32_t, 4>(passes_[1], text, hits);
  scan<std::uint16_t, 1>(passes_[2], text, hits);
}

}  // namespace gpurun
