#include "detect/line_memo.hpp"

#include <algorithm>

#include "detect/torchrun_report.hpp"
#include "stream/byte_block.hpp"

namespace gpurun {
namespace {

/// Copies the line with 0 for the digits of each word like 0x7f3a. Returns whether there was one.
bool blank_addresses(std::string_view line, char* copy) {
  std::memcpy(copy, line.data(), line.size());
  bool found = false;
  for (std::size_t at = line.find('x', 1); at != std::string_view::npos; at = line.find('x', at + 1)) {
    if (line[at - 1] != '0') continue;
    const std::size_t end = std::min(line.find_first_not_of("0123456789abcdef", at + 1), line.size());
    if (end < line.size() && (is_alnum(line[end]) || line[end] == '/')) continue;
    std::fill(copy + at + 1, copy + end, '0');
    found = true;
  }
  return found;
}

/// Copies the text with 0 for each digit, and returns the hash of that. `copy` has room for a whole block.
std::uint64_t blank_digits(const char* text, std::size_t size, char* copy) {
  std::uint64_t hash = size;
  const auto take = [&](ByteBlock block, std::size_t at) {
    block &= ~((block >= '0') & (block <= '9') & 0x0F);
    std::memcpy(copy + at, &block, sizeof block);
    const auto [low, high] = halves_of(block);
    hash = (hash ^ hash >> 29U) * 0x9E3779B97F4A7C15 + (low * 0xD6E8FEB86659FD93 ^ high);
  };
  if (size < sizeof(ByteBlock)) {
    ByteBlock block{};
    std::memcpy(&block, text, size);
    take(block, 0);
  } else {
    for (std::size_t at = 0; at + sizeof(ByteBlock) < size; at += sizeof(ByteBlock))
      take(load_block(text + at), at);
    take(load_block(text + size - sizeof(ByteBlock)), size - sizeof(ByteBlock));
  }
  return (hash ^ hash >> 32U) * 0x9E3779B97F4A7C15;
}

bool may_read_digits(const Pattern& pattern, std::string_view shape, Digits digits) {
  const auto literals = literals_where_digits_matter(pattern.expression(), digits);
  if (!literals) return false;
  const std::string lowered = to_lower(shape);
  return literals->empty() || std::ranges::any_of(*literals, [&](const std::string& literal) {
           return contains(lowered, to_lower(literal));
         });
}

}  // namespace

const Rule* LineMemo::rule_of(int id) const {
  return id < std::ssize(rules_) ? &rules_[static_cast<std::size_t>(id)] : nullptr;
}

LineFacts& LineMemo::read(std::string_view line, const LinePrefix& prefix, LineFacts& facts) const {
  const std::string_view body = line.substr(prefix.length);
  facts.matches.clear();
  facts = {std::move(facts.matches), form_of(body), TorchrunReport::may_read(line, trim(body))};
  for (const auto& [id, text, subject] : patterns_.match(line, prefix)) {
    const std::string_view before = line.substr(0, Span::of(text, line).offset);
    facts.matches.push_back({id, Span::of(text, line), Span::of(subject, line),
                             rule_of(id) != nullptr && rule_of(id)->rules_out(line),
                             holds(before, "Warning: ") || holds(before, " INFO ")});
  }
  return facts;
}

std::vector<int> LineMemo::patterns_reading_digits(const Slot& slot) const {
  std::vector<int> ids = patterns_.reading_digits_in(slot.key, slot.digits);
  for (const auto& match : slot.facts.matches) {
    const Rule* const rule = rule_of(match.id);
    if (rule != nullptr && rule->unless && std::ranges::count(ids, match.id) == 0 &&
        may_read_digits(*rule->unless, slot.key, slot.digits))
      ids.push_back(match.id);
  }
  return ids;
}

bool LineMemo::still_holds(Slot& slot, std::string_view line, const LinePrefix& prefix) {
  if (!slot.reading_digits) slot.reading_digits = patterns_reading_digits(slot);
  if (slot.reading_digits->empty()) return true;
  for (auto& match : slot.facts.matches) {
    if (std::ranges::count(*slot.reading_digits, match.id) > 0) match.whereabouts.reset();
  }
  confirmed_.resize(confirmed_count);
  const std::size_t mark = std::hash<std::string_view>()(line) + slot.reading;
  std::size_t& confirmed = confirmed_[mark % confirmed_count];
  if (confirmed != mark && !matches_alike(slot, line, prefix)) return false;
  confirmed = mark;
  return true;
}

bool LineMemo::matches_alike(const Slot& slot, std::string_view line, const LinePrefix& prefix) const {
  const auto& known = slot.facts.matches;
  const auto is_alike = [&](const PatternSet::Match& found, const LineFacts::Match& before) {
    return before.id == found.id && before.text == Span::of(found.text, line) &&
           before.subject == Span::of(found.subject, line) &&
           before.ruled_out == (rule_of(found.id) != nullptr && rule_of(found.id)->rules_out(line));
  };
  return std::ranges::all_of(*slot.reading_digits, [&](int id) {
    const auto before = std::ranges::find(known, id, &LineFacts::Match::id);
    const auto found = patterns_.match_one(id, line, prefix);
    return found ? before != known.end() && is_alike(*found, *before) : before == known.end();
  });
}

std::pair<LineMemo::Slot*, bool> LineMemo::find_slot(std::string_view line, std::size_t prefix_length) {
  const bool has_addresses = holds(line, "0x") && blank_addresses(line, buffer_.data());
  const Digits digits = has_addresses ? Digits::with_addresses : Digits::decimal;
  const std::uint64_t hash =
      blank_digits(has_addresses ? buffer_.data() : line.data(), line.size(), buffer_.data());
  const std::string_view shape(buffer_.data(), line.size());

  constexpr std::size_t ways = 4;
  const std::size_t first = (hash >> 40U) % (slot_count / ways) * ways;
  const auto tag = static_cast<std::uint16_t>(hash >> 24U | 1U);
  std::size_t chosen = first + evictions_ % ways;
  for (std::size_t index = first; index < first + ways; ++index) {
    if (tags_[index] == 0) chosen = index;
    if (tags_[index] != tag) continue;
    Slot& slot = *slots_[index];
    if (slot.digits == digits && slot.prefix_length == prefix_length && slot.key == shape)
      return {&slot, true};
  }
  // Either of two places, so that two shapes that take turns don't keep each other out.
  const std::size_t seen = (hash >> 52U) % (seen_once_.size() / 2) * 2;
  if (seen_once_[seen] != tag && seen_once_[seen + 1] != tag) {
    seen_once_[seen + 1] = std::exchange(seen_once_[seen], tag);
    return {nullptr, false};
  }
  ++evictions_;
  tags_[chosen] = tag;
  if (!slots_[chosen]) slots_[chosen] = std::make_unique<Slot>();
  Slot& slot = *slots_[chosen];
  slot.key = shape;
  slot.digits = digits;
  slot.prefix_length = prefix_length;
  slot.reading_digits.reset();
  return {&slot, false};
}

LineFacts& LineMemo::facts_of(std::string_view line, const LinePrefix& prefix) {
  // While no shape has come twice for long, looking for a few of them is enough to notice when one does.
  constexpr std::size_t long_run = 256;
  const bool is_worth_a_look = ++lines_since_repeat_ < long_run || lines_since_repeat_ % 17 == 0;
  if (line.size() > longest_line || !is_worth_a_look) return read_afresh(line, prefix);
  const auto [slot, is_known] = find_slot(line, prefix.length);
  if (slot == nullptr) return read_afresh(line, prefix);
  lines_since_repeat_ = 0;
  if (is_known && still_holds(*slot, line, prefix)) return slot->facts;
  slot->reading = ++readings_;
  return read(line, prefix, slot->facts);
}

}  // namespace gpurun
