#include "text/literal_filter.hpp"

#include <algorithm>
#include <cstring>

namespace gpurun {
namespace {

constexpr unsigned sieve_bits = 18;

constexpr std::size_t hash_of(std::uint64_t sample) {
  return sample * 0x9E3779B97F4A7C15 >> (64 - sieve_bits);
}

/// Setting this bit maps A-Z to a-z. It merges a few other bytes too, which RE2 then tells apart.
constexpr char fold(char c) { return static_cast<char>(c | ' '); }
constexpr std::uint64_t case_bits = 0x2020202020202020;

std::string folded_text(std::string_view text) {
  std::string folded(text);
  std::ranges::transform(folded, folded.begin(), fold);
  return folded;
}

bool is_everyday(std::string_view folded) {
  static const std::string everyday = folded_text(
      "[rank0]: NCCL INFO step | loss: epoch iteration batch lr: grad_norm: tokens/s: count "
      "time: memory checkpoint Channel accuracy learning_rate samples train eval model data comm     ");
  return everyday.find(folded) != std::string::npos;
}

std::uint64_t sample_of(std::string_view bytes) {
  std::uint64_t sample = 0;
  std::memcpy(&sample, bytes.data(), bytes.size());
  return sample;
}

}  // namespace

bool LiteralFilter::Samples::may_have(std::uint64_t sample) const {
  return (sieve[hash_of(sample) / 64] >> hash_of(sample) % 64 & 1U) != 0;
}

/// Where to take a literal's samples, so that healthy output seldom has them, and few other literals do.
/// Messages tend to start alike ("CUDA error") and end in their own way, so the last such place is taken.
std::size_t LiteralFilter::Samples::rarest_window(std::string_view folded, std::size_t width,
                                                  std::size_t stride) const {
  constexpr std::size_t places_tried = 24;
  const std::size_t last = folded.size() - (width + stride - 1);
  std::size_t best = last;
  std::size_t fewest = SIZE_MAX;
  for (std::size_t back = 0; back <= std::min(last, places_tried) && fewest > 0; ++back) {
    std::size_t common = 0;
    for (std::size_t i = 0; i < stride; ++i) {
      const std::string_view sample = folded.substr(last - back + i, width);
      common += (width == 4 && is_everyday(sample) ? stride + 1 : 0) + (may_have(sample_of(sample)) ? 1 : 0);
    }
    if (common < fewest) best = last - back;
    fewest = std::min(fewest, common);
  }
  return best;
}

void LiteralFilter::add(std::string_view literal, int owner) {
  std::string folded = folded_text(literal);
  const std::size_t width = folded.size() >= 15 ? 8 : folded.size() >= 7 ? 4 : 2;
  const std::size_t stride = width == 2 ? 1 : width;
  Samples& samples = width == 8 ? wide_ : width == 4 ? narrow_ : pairs_;
  samples.sieve.resize((std::size_t{1} << sieve_bits) / 64);
  const std::size_t window = samples.rarest_window(folded, width, stride);
  for (std::size_t offset = window; offset < window + stride; ++offset) {
    const std::uint64_t sample = sample_of(std::string_view(folded).substr(offset, width));
    samples.sieve[hash_of(sample) / 64] |= std::uint64_t{1} << hash_of(sample) % 64;
    samples.places.emplace(sample, Place{literals_.size(), offset});
  }
  literals_.push_back({std::move(folded), owner});
}

[[gnu::noinline]] void LiteralFilter::verify(const Samples& samples, std::uint64_t sample,
                                             std::string_view text, std::size_t at,
                                             std::vector<Hit>& hits) const {
  for (auto [found, end] = samples.places.equal_range(sample); found != end; ++found) {
    if (found->second.offset > at) continue;
    const std::size_t start = at - found->second.offset;
    const auto& [folded, owner] = literals_[found->second.literal];
    if (std::ranges::equal(text.substr(start, folded.size()), folded, {}, fold))
      hits.push_back({start, start + folded.size(), owner});
  }
}

template <typename Word, std::size_t Stride>
void LiteralFilter::scan(const Samples& samples, std::string_view text, std::vector<Hit>& hits) const {
  if (samples.places.empty()) return;
  for (std::size_t at = 0; at + sizeof(Word) <= text.size(); at += Stride) {
    Word word = 0;
    std::memcpy(&word, &text[at], sizeof word);
    word |= static_cast<Word>(case_bits);
    if (samples.may_have(word)) verify(samples, word, text, at, hits);
  }
}

void LiteralFilter::find_all(std::string_view text, std::vector<Hit>& hits) const {
  scan<std::uint64_t, 8>(wide_, text, hits);
  scan<std::uint32_t, 4>(narrow_, text, hits);
  scan<std::uint16_t, 1>(pairs_, text, hits);
}

}  // namespace gpurun
