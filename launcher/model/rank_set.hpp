#pragma once

#include <algorithm>
#include <set>
#include <vector>

namespace gpurun {

/// Ranks in order, at a twelfth of the memory of a `std::set`: each of many findings may list thousands.
class RankSet {
 public:
  RankSet() = default;
  explicit RankSet(const std::set<int>& ranks) : ranks_(ranks.begin(), ranks.end()) {}

  void insert(int rank) {
    const auto place = std::ranges::lower_bound(ranks_, rank);
    if (place == ranks_.end() || *place != rank) ranks_.insert(place, rank);
  }
  void erase(int rank) { std::erase(ranks_, rank); }
  void keep_lowest(std::size_t count) {
    if (ranks_.size() <= count) return;
    ranks_.resize(count);
    ranks_.shrink_to_fit();
  }

  [[nodiscard]] bool contains(int rank) const { return std::ranges::binary_search(ranks_, rank); }
  [[nodiscard]] bool empty() const { return ranks_.empty(); }
  [[nodiscard]] std::size_t size() const { return ranks_.size(); }
  [[nodiscard]] auto begin() const { return ranks_.begin(); }
  [[nodiscard]] auto end() const { return ranks_.end(); }
  [[nodiscard]] std::set<int> as_set() const { return {begin(), end()}; }

 private:
  std::vector<int> ranks_;
};

}  // namespace gpurun
