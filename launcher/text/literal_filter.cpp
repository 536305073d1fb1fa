#include "text/literal_filter.hpp"

#include <algorithm>
#include <bit>
#include <cstring>

namespace gpurun {
namespace {

constexpr unsigned slot_bits = 13;
constexpr unsigned sieve_bits = 19;
constexpr std::size_t batch_bytes = 1024;
constexpr std::uint8_t narrow_mark = 0x80;
// Setting this bit maps A-Z to a-z. It merges a few other bytes too, which RE2 then tells apart.
constexpr std::uint64_t case_bits = 0x2020202020202020;

using Quarters = std::uint16_t __attribute__((vector_size(16)));
using Halves = std::uint32_t __attribute__((vector_size(16)));

/// Four at once, each in the low 16 bits of its lane. Every processor can multiply such narrow lanes.
Halves hashes_of_halves(Halves halves) {
  constexpr Quarters factors{0x9E37, 0x79B1, 0x9E37, 0x79B1, 0x9E37, 0x79B1, 0x9E37, 0x79B1};
  const auto products = std::bit_cast<Halves>(std::bit_cast<Quarters>(halves | 0x20202020U) * factors);
  return products ^ products >> 16U;
}

constexpr std::size_t hash_of(std::uint64_t bytes) { return bytes * 0x9E3779B97F4A7C15 >> (64 - sieve_bits); }
constexpr std::size_t slot_of(std::uint64_t bytes) { return hash_of(bytes) >> (sieve_bits - slot_bits); }
constexpr char fold(char c) { return static_cast<char>(c | ' '); }

template <typename Word>
std::uint64_t load_folded(const char* at) {
  Word word = 0;
  std::memcpy(&word, at, sizeof word);
  return word | static_cast<Word>(case_bits);
}

bool is_everyday(std::string_view folded) {
  static const std::string everyday = [] {
    std::string words =
        "[rank0]: NCCL INFO step | loss: epoch iteration batch lr: grad_norm: tokens/s: count "
        "time: memory checkpoint Channel accuracy learning_rate samples train eval model data comm     ";
    std::ranges::transform(words, words.begin(), fold);
    return words;
  }();
  return everyday.find(folded) != std::string::npos;
}

std::uint64_t bytes_of(std::string_view sample) {
  std::uint64_t bytes = 0;
  std::memcpy(&bytes, sample.data(), sample.size());
  return bytes;
}

bool equals_folded(std::string_view text, std::string_view folded) {
  if (text.size() != folded.size()) return false;
  if (text.size() < 8) return std::ranges::equal(text, folded, {}, fold);
  const auto agree_at = [&](std::size_t at) {
    return load_folded<std::uint64_t>(&text[at]) == load_folded<std::uint64_t>(&folded[at]);
  };
  for (std::size_t at = 0; at + 8 < text.size(); at += 8) {
    if (!agree_at(at)) return false;
  }
  return agree_at(text.size() - 8);
}

}  // namespace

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
      common += (width == 4 && is_everyday(sample) ? stride + 1 : 0) + (may_have(bytes_of(sample)) ? 1 : 0);
    }
    if (common < fewest) best = last - back;
    fewest = std::min(fewest, common);
  }
  return best;
}

bool LiteralFilter::Samples::may_have(std::uint64_t bytes) const {
  return (sieve[hash_of(bytes) / 64] >> hash_of(bytes) % 64 & 1U) != 0;
}

void LiteralFilter::add(std::string_view literal, int owner) {
  std::string folded(literal.substr(0, UINT16_MAX));
  std::ranges::transform(folded, folded.begin(), fold);
  const std::size_t width = folded.size() >= 15 ? 8 : folded.size() >= 7 ? 4 : 2;
  const std::size_t stride = width == 2 ? 1 : width;
  Samples& samples = width == 8 ? wide_ : width == 4 ? narrow_ : pairs_;
  samples.first.resize(std::size_t{1} << slot_bits);
  samples.sieve.resize((std::size_t{1} << sieve_bits) / 64);
  const std::size_t window = samples.rarest_window(folded, width, stride);
  for (std::size_t offset = window; offset < window + stride; ++offset) {
    const std::uint64_t bytes = bytes_of(std::string_view(folded).substr(offset, width));
    samples.sieve[hash_of(bytes) / 64] |= std::uint64_t{1} << hash_of(bytes) % 64;
    std::uint32_t& first = samples.first[slot_of(bytes)];
    const std::size_t second = offset < folded.size() / 2 - 1 ? folded.size() - 2 : 0;
    samples.all.push_back({bytes, static_cast<std::uint32_t>(literals_.size()), first,
                           static_cast<std::uint16_t>(offset), static_cast<std::uint16_t>(second),
                           static_cast<std::uint16_t>(load_folded<std::uint16_t>(&folded[second]))});
    first = static_cast<std::uint32_t>(samples.all.size());
    if (width > 2) mark_halves(bytes, width);
  }
  literals_.push_back({std::move(folded), owner});
}

void LiteralFilter::mark_halves(std::uint64_t bytes, std::size_t width) {
  for (std::size_t half = 0; half < halves_.size(); ++half) {
    halves_[half].resize(std::size_t{1} << 16U);
    const auto folded = static_cast<std::uint32_t>(width == 8 ? bytes >> 32 * half : bytes);
    halves_[half][hashes_of_halves(Halves{folded})[0] & 0xFFFFU] |=
        width == 8 ? 1U << hash_of(bytes) % 7 : narrow_mark;
  }
}

void LiteralFilter::verify(const Samples& samples, std::uint64_t bytes, std::string_view text, std::size_t at,
                           std::vector<Hit>& hits) const {
  for (std::uint32_t index = samples.first[slot_of(bytes)]; index != 0;) {
    const Sample& sample = samples.all[index - 1];
    index = sample.next;
    if (sample.bytes != bytes || sample.offset > at) continue;
    const std::size_t start = at - sample.offset;
    const std::size_t second = start + sample.second_offset;
    if (second + 2 > text.size() || load_folded<std::uint16_t>(&text[second]) != sample.second) continue;
    const Literal& literal = literals_[sample.literal];
    if (equals_folded(text.substr(start, literal.folded.size()), literal.folded))
      hits.push_back({start, start + literal.folded.size(), literal.owner});
  }
}

template <typename Word>
void LiteralFilter::look_up(const Samples& samples, std::string_view text, std::size_t at,
                            std::vector<Hit>& hits) const {
  const std::uint64_t bytes = load_folded<Word>(text.data() + at);
  if (samples.may_have(bytes)) verify(samples, bytes, text, at, hits);
}

/// In phases without branches or computed stores, either of which would stall the processor.
[[gnu::noinline]] std::size_t LiteralFilter::scan_blocks(std::string_view text,
                                                         std::vector<Hit>& hits) const {
  constexpr std::size_t count = batch_bytes / 4;
  if (halves_[0].empty()) return 0;
  const std::uint8_t* const firsts = halves_[0].data();
  const std::uint8_t* const seconds = halves_[1].data();
  std::array<std::uint16_t, 2 * count> hashes;
  std::array<std::uint8_t, count> marks;
  std::size_t start = 0;
  for (; start + 4 * count <= text.size(); start += 4 * count) {
#pragma GCC unroll 4
    for (std::size_t i = 0; i < count; i += 4) {
      Halves lanes;
      std::memcpy(&lanes, text.data() + start + 4 * i, sizeof lanes);
      lanes = hashes_of_halves(lanes);
      std::memcpy(&hashes[2 * i], &lanes, sizeof lanes);
    }
#pragma GCC unroll 8
    for (std::size_t i = 0; i < count; i += 2) {
      marks[i] = firsts[hashes[2 * i]];
      marks[i + 1] = seconds[hashes[2 * i + 2]];
    }
    for (std::size_t i = 0; i < count; i += 8) {
      std::uint64_t eight = 0;
      std::memcpy(&eight, &marks[i], sizeof eight);
      std::uint64_t left = (eight & 0x8080808080808080) | (eight & eight >> 8U & 0x007F007F007F007F);
      for (; left != 0; left &= left - 1) {
        const auto bit = static_cast<std::size_t>(std::countr_zero(left));
        const std::size_t at = start + 4 * (i + bit / 8);
        // Of several marks for one wide word, only the last counts.
        const bool is_last = (left & (left - 1) & std::uint64_t{0x7F} << bit / 8 * 8) == 0;
        if (bit % 8 == 7) look_up<std::uint32_t>(narrow_, text, at, hits);
        if (bit % 8 != 7 && is_last) look_up<std::uint64_t>(wide_, text, at, hits);
      }
    }
  }
  return start;
}

/// The sieve is asked about many words before any is verified, so that the waits for its memory overlap.
template <typename Word>
void LiteralFilter::scan_words(const Samples& samples, std::string_view text, std::size_t from,
                               std::vector<Hit>& hits) const {
  if (samples.all.empty()) return;
  for (; from + sizeof(Word) <= text.size(); from += 64 * sizeof(Word)) {
    std::uint64_t passed = 0;
    for (std::size_t word = std::min<std::size_t>(64, (text.size() - from) / sizeof(Word)); word-- > 0;)
      passed = 2 * passed + samples.may_have(load_folded<Word>(&text[from + word * sizeof(Word)]));
    for (; passed != 0; passed &= passed - 1) {
      const std::size_t at = from + static_cast<std::size_t>(std::countr_zero(passed)) * sizeof(Word);
      verify(samples, load_folded<Word>(&text[at]), text, at, hits);
    }
  }
}

[[gnu::flatten]] void LiteralFilter::find_all(std::string_view text, std::vector<Hit>& hits) const {
  const std::size_t rest = text.size() < batch_bytes ? 0 : scan_blocks(text, hits);
  scan_words<std::uint64_t>(wide_, text, rest, hits);
  scan_words<std::uint32_t>(narrow_, text, rest, hits);
  for (std::size_t at = 0; !pairs_.all.empty() && at + 2 <= text.size(); ++at)
    look_up<std::uint16_t>(pairs_, text, at, hits);
}

}  // namespace gpurun
