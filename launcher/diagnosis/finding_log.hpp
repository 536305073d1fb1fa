#pragma once

#include <bitset>
#include <cstdint>
#include <map>
#include <memory>
#include <string>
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
  static constexpr std::size_t max_places = kept_per_kind * max_kinds;
  /// In the `also_ranks` of all findings together.
  static constexpr std::size_t max_listed_ranks = 250'000;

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
  /// A small number that no two kept findings share.
  static std::size_t place_of(std::uint64_t order) { return order % max_places; }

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
    bool takes_repeats = true;
    bool has_unlisted_ranks = false;
    /// The low ranks that are in `also_ranks`, which is too slow to search for each line of a flood.
    std::bitset<1024> listed;

    [[nodiscard]] bool has_line() const;
  };

  struct Kind {
    struct Kept {
      /// Of the gist; 0 once it takes no repeats.
      std::uint64_t hash;
      Entry* entry;
    };
    std::vector<Kept> kept;
    std::uint64_t left_out = 0;

    [[nodiscard]] Entry* with_hash(std::uint64_t hash) const;
    /// Returns the entry to use again.
    Entry& make_room();
  };

  struct WeakestFirst {
    using is_transparent = void;
    bool operator()(std::pair<Role, std::string_view> a, std::pair<Role, std::string_view> b) const {
      return a < b;
    }
  };

  /// Returns whether it may be the same process.
  bool merge(Entry& entry, const Sighting& repeat);
  void list_rank(Entry& entry, int rank);
  void shorten_lists_of_ranks();
  [[nodiscard]] Entry* entry_of(std::uint64_t order) const;
  std::size_t free_place();
  std::uint64_t next_order(std::size_t place) { return ++added_ * max_places + place; }
  bool drop_kind_weaker_than(Role role);

  /// By place.
  std::vector<std::unique_ptr<Entry>> entries_;
  std::map<std::pair<Role, std::string>, Kind, WeakestFirst> kinds_;
  bool has_cut_kinds_ = false;
  std::size_t longest_list_ = 20'000;
  /// With those of dropped findings, until the next count.
  std::size_t listed_ranks_ = 0;
  std::uint64_t added_ = 0;
  std::uint64_t last_chain_ = 0;
};

}  // namespace gpurun
