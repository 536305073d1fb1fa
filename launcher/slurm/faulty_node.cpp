#include "slurm/faulty_node.hpp"

#include <algorithm>

#include "base/files.hpp"
#include "launchers/launch.hpp"

namespace gpurun {
namespace {

/// `range` is `07-12` or `7`. Its first number says how many digits each has at least.
bool is_in_range(std::string_view digits, std::string_view range) {
  const std::string_view first = range.substr(0, range.find('-'));
  const auto number = to_int(digits);
  const auto low = to_int(first);
  const auto high = to_int(range.substr(range.find('-') + 1));
  return number && low && high && *number >= *low && *number <= *high &&
         digits.size() == std::max(first.size(), fmt::to_string(*number).size());
}

/// `entry` is one of a list's, with any number of brackets: `rack[1-2]n[01-16]`.
bool fits_entry(std::string_view name, std::string_view entry) {
  const auto open = entry.find('[');
  const auto close = entry.find(']', open);
  if (close == std::string_view::npos) return name == entry;
  if (!name.starts_with(entry.substr(0, open))) return false;
  name.remove_prefix(open);
  const Strings ranges = split(entry.substr(open + 1, close - open - 1), ',');
  for (std::size_t length = 1; length <= name.size() && is_digit(name[length - 1]); ++length) {
    const auto holds_it = [&](const std::string& range) {
      return is_in_range(name.substr(0, length), range);
    };
    if (std::ranges::any_of(ranges, holds_it) && fits_entry(name.substr(length), entry.substr(close + 1)))
      return true;
  }
  return false;
}

/// The names that Slurm may have for the cause's node, the likeliest first.
Strings names_for_node(const Finding& cause, const JobSpec& job) {
  if (!cause.node.empty()) return {cause.node};
  if (cause.host == host_name() && !describe_launch(job).may_be_remote())
    return {job.variable("SLURMD_NODENAME"), cause.host, cause.host.substr(0, cause.host.find('.'))};
  const bool is_address = cause.host.find_first_not_of("0123456789.") == std::string::npos;
  return {cause.host, is_address ? "" : cause.host.substr(0, cause.host.find('.'))};
}

}  // namespace

bool is_in_host_list(std::string_view name, std::string_view list) {
  for (std::size_t start = 0, end = 0; start < list.size(); start = ++end) {
    for (; end < list.size() && list[end] != ','; ++end) {
      if (list[end] == '[') end = std::min(list.find(']', end), list.size() - 1);
    }
    if (!name.empty() && fits_entry(name, list.substr(start, end - start))) return true;
  }
  return false;
}

std::string faulty_node(const Finding& cause, const JobSpec& job) {
  std::string allocation = job.variable("SLURM_JOB_NODELIST");
  if (job.variable("SLURM_JOB_NUM_NODES") == "1") return allocation;
  if (cause.role < Role::crash) return {};  // It only saw another fail.
  for (const std::string& name : names_for_node(cause, job)) {
    if (is_in_host_list(name, allocation)) return name;
  }
  return {};
}

}  // namespace gpurun
