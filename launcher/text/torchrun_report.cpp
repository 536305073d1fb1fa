#include "text/torchrun_report.hpp"

#include <algorithm>
#include <array>
#include <csignal>

namespace gpurun {
namespace {

constexpr std::size_t max_signalled_pids = 65'536;

std::optional<int> integer_after(std::string_view text, std::string_view label) {
  const auto at = text.find(label);
  if (at == std::string_view::npos) return std::nullopt;
  text = trim(text.substr(at + label.size()));
  return to_int(text.substr(0, text.find_first_not_of("-0123456789")));
}

/// The value of a `key   : value` line.
std::optional<std::string_view> box_value(std::string_view text, std::string_view key) {
  if (!text.starts_with(key)) return std::nullopt;
  const std::string_view rest = trim(text.substr(key.size()));
  return rest.starts_with(':') ? std::optional(trim(rest.substr(1))) : std::nullopt;
}

}  // namespace

Strings TorchrunReport::triggers() {
  return {" closing signal ", "failed (exitcode: ", "(first observed failure)",
          "(local_rank: ",    "host      : ",       "exitcode  : "};
}

std::optional<RankExit> TorchrunReport::read(std::string_view text) {
  if (const auto pid =
          contains(text, " closing signal ") ? integer_after(text, "Sending process ") : std::nullopt) {
    if (signalled_pids_.size() < max_signalled_pids) signalled_pids_.insert(*pid);
  } else if (const auto code = integer_after(text, "failed (exitcode:")) {
    return RankExit{.local_rank = integer_after(text, "local_rank:"),
                    .pid = integer_after(text, "(pid:"),
                    .code = *code,
                    .first = true};
  } else if (text.starts_with("Root Cause (") || text.starts_with("=====") || text == "Failures:") {
    in_root_cause_ = text.starts_with("Root");
    entry_ = {};
  } else if (const auto host = box_value(text, "host")) {
    entry_ = {.host = std::string(*host)};
  } else if (const auto rank = box_value(text, "rank"); rank && contains(*rank, "(local_rank:")) {
    entry_.rank = integer_after(*rank, "");
    entry_.local_rank = integer_after(*rank, "local_rank:");
  } else if (const auto exit = box_value(text, "exitcode"); exit && contains(*exit, "(pid:")) {
    entry_.code = integer_after(*exit, "").value_or(1);
    entry_.pid = integer_after(*exit, "(pid:");
    entry_.first = in_root_cause_;
    const bool was_signalled = entry_.pid && signalled_pids_.contains(*entry_.pid);
    entry_.by_launcher = (entry_.code == -SIGTERM && (was_signalled || !in_root_cause_)) ||
                         (entry_.code == -SIGKILL && was_signalled);
    return entry_;
  }
  return std::nullopt;
}

}  // namespace gpurun
