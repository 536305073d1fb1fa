#pragma once

#include <bitset>
#include <cstdint>
#include <map>
#include <string>
#include <unordered_map>
#include <vector>

#include "model/finding.hpp"

namespace gpurun {

/// The findings of one attempt, in bounded memory. A repeat, from any rank or source, is merged into
/// the first. Of many different findings of one kind, the first and the last few are kept. Of too many
/// kinds, those with the strongest roles are.
class FindingLog {
 public:
  static constexpr std::size_t kept_per_kind = 16;
  static constexpr std::size_t max_kinds = 256;

  struct Added {
    std::uint64_t order;
    bool is_new;
  };

  /// Findings with the same `gist`, digits aside, are repeats.
  Added add(Finding finding, std::string_view gist);
  /// Who reported a repeat.
  struct Sighting {
    std::optional<int> rank;
    std::optional<int> pid;
    std::string_view host;
    std::string_view frame;
    std::uint64_t chain = 0;
    bool fatal = false;
  };

  /// The same as `add` for a repeat of `order`, without its text. False, with nothing done, if that would
  /// be news again or could use the text.
  bool add_repeat(std::uint64_t order, const Sighting& repeat);

  /// Null once it has been dropped.
  Finding* find(std::uint64_t order);
  /// The job went on after this one, so a repeat is news again.
  void mark_survived(std::uint64_t order, Survival survival);
  /// In order of arrival.
  [[nodiscard]] std::vector<Finding> all() const;
  std::uint64_t new_chain() { return ++last_chain_; }

 private:
  struct Entry {
    Finding finding;
    std::string key;
    bool takes_repeats = true;
    /// The low ranks that are in `also_ranks`, which is too slow to search for each line of a flood.
    std::bitset<1024> listed;

    /// Returns whether it may be the same process.
    bool merge(const Sighting& repeat);
  };
  void make_room(std::vector<std::uint64_t>& kind);
  bool drop_kind_weaker_than(Role role);
  void forget_key(Entry& entry);

  std::map<std::uint64_t, Entry> entries_;
  std::unordered_map<std::string, std::uint64_t> by_key_;
  std::map<std::pair<std::string, Role>, std::vector<std::uint64_t>> by_kind_;
  std::map<std::pair<std::string, Role>, std::uint64_t> left_out_;
  bool has_cut_kinds_ = false;
  std::uint64_t last_order_ = 0;
  std::uint64_t last_chain_ = 0;
};

}  // namespace gpurun
