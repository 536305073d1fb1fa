#pragma once

#include <gpurun/plugin.hpp>
#include <set>
#include <sstream>

namespace gpurun::plugin {

inline Strings split_at(const std::string& text, char separator) {
  Strings parts;
  std::istringstream stream(text);
  for (std::string part; std::getline(stream, part, separator);) parts.push_back(part);
  return parts;
}

inline std::string joined(const Strings& parts, const std::string& separator) {
  std::string text;
  for (const auto& part : parts) text += (&part == parts.data() ? "" : separator) + part;
  return text;
}

/// "node1", "node1 and node2", "a, b, c and 5 more"
inline std::string spell_hosts(const std::set<std::string>& hosts) {
  constexpr std::size_t longest_list = 4;
  Strings names(hosts.begin(), hosts.end());
  if (names.size() > longest_list) {
    names.resize(longest_list);
    names.back() = std::to_string(hosts.size() - longest_list + 1) + " more";
  }
  if (names.size() < 2) return joined(names, "");
  return joined({names.begin(), names.end() - 1}, ", ") + " and " + names.back();
}

/// "rank 3", "ranks 0 and 2", "ranks 0-5, 8 and 9"; a long list is cut.
inline std::string spell_ranks(const std::set<int>& ranks) {
  constexpr std::size_t longest_list = 8;
  Strings runs;
  auto rank = ranks.begin();
  while (rank != ranks.end() && runs.size() < longest_list) {
    const int first = *rank;
    int last = first;
    while (++rank != ranks.end() && *rank - 1 == last) ++last;
    if (last - 1 == first) runs.push_back(std::to_string(first));
    runs.push_back((last - 1 > first ? std::to_string(first) + "-" : "") + std::to_string(last));
  }
  if (rank != ranks.end()) runs.push_back(std::to_string(std::distance(rank, ranks.end())) + " more");
  if (runs.size() < 2) return (ranks.size() == 1 ? "rank " : "ranks ") + joined(runs, "");
  return "ranks " + joined({runs.begin(), runs.end() - 1}, ", ") + " and " + runs.back();
}

}  // namespace gpurun::plugin
