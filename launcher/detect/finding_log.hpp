#pragma once

#include <map>
#include <string_view>

#include "model/finding.hpp"

namespace gpurun {

/// The findings of one attempt, in bounded memory, each known by its `order`.
///
/// A repeat, from any rank or source, is merged into the first. Of many different findings with one cause and
/// role, the first and the last few are kept. Of too many such kinds, those with the strongest roles are.
class FindingLog {
 public:
  static constexpr std::size_t kept_per_kind = 16;
  static constexpr std::size_t max_kinds = 256;
  /// In the `also_ranks` of all findings together.
  static constexpr std::size_t max_listed_ranks = 250'000;

  struct Added {
    /// 0 if there was no room for it.
    std::uint64_t order = 0;
    bool is_new = false;
    /// The finding that had to go for it, or 0.
    std::uint64_t dropped = 0;
  };

  /// Findings with the same `gist`, digits aside, are repeats.
  Added add(Finding finding, std::string_view gist);
  /// Null once it has been dropped.
  Finding* find(std::uint64_t order);
  /// The job went on after this one, so a repeat is news again.
  void mark_survived(std::uint64_t order, Survival survival);
  /// A run has ended, so a repeat of any finding so far is news again.
  void end_repeats();
  [[nodiscard]] std::uint64_t last_order() const { return last_order_; }
  /// Those that came after the one with this order. They last until the next `add`.
  [[nodiscard]] std::vector<const Finding*> after(std::uint64_t order) const;
  /// In order of arrival.
  [[nodiscard]] std::vector<Finding> all() const;

 private:
  struct Entry {
    Finding finding;
    /// None once it takes no repeats.
    std::optional<std::size_t> gist;
    bool has_unlisted_ranks = false;
  };

  struct Kind {
    std::vector<Entry*> kept;
    std::uint64_t left_out = 0;
  };

  void merge(Entry& entry, const Finding& repeat);
  void list_rank(Entry& entry, int rank);
  std::uint64_t make_room(Kind& kind);
  bool drop_kind_weaker_than(Role role);

  std::map<std::uint64_t, Entry> entries_;
  /// By role and cause, so the weakest come first.
  std::map<std::pair<Role, std::string>, Kind> kinds_;
  bool has_cut_kinds_ = false;
  std::size_t longest_list_ = 20'000;
  /// With those of dropped findings, until they are counted again.
  std::size_t listed_ranks_ = 0;
  std::uint64_t last_order_ = 0;
};

}  // namespace gpurun
