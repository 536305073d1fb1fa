#include "run/launcher_records.hpp"

#include "base/text.hpp"
#include "process/proc.hpp"

namespace gpurun {
namespace {

constexpr std::size_t most_records = 10'000;

}  // namespace

void LauncherRecords::add(const Event& record) {
  const pid_t pid = record.pid.value_or(0);
  if (const int launcher = to_int(record.field("launcher")).value_or(0);
      record.text == "hello" && launcher > 0) {
    launcher_of_[pid] = launcher;
    seen_.insert(launcher);
  }
  const auto known = launcher_of_.find(pid);
  if (known == launcher_of_.end() || record.text == "sample" || record.text == "dump") return;
  // Data loaders start new workers for every epoch.
  if (records_.size() >= most_records && record.text == "gone")
    std::erase_if(records_,
                  [&](const auto& kept) { return !launcher_of_.contains(kept.second.pid.value_or(0)); });
  records_.emplace_back(known->second, record);
  if (record.text == "gone") launcher_of_.erase(known);
}

void LauncherRecords::start_afresh(const std::set<pid_t>& dropped) {
  std::erase_if(launcher_of_, [&](const auto& known) { return dropped.contains(known.second); });
  std::erase_if(seen_, [&](pid_t launcher) { return dropped.contains(launcher) || !read_process(launcher); });
  std::erase_if(records_, [&](const auto& kept) { return !seen_.contains(kept.first); });
}

std::vector<Event> LauncherRecords::of(const std::set<pid_t>& launchers) const {
  std::vector<Event> found;
  for (const auto& [launcher, record] : records_) {
    if (launchers.contains(launcher)) found.push_back(record);
  }
  return found;
}

std::set<pid_t> LauncherRecords::running() const {
  std::set<pid_t> launchers;
  for (const auto& [pid, launcher] : launcher_of_) launchers.insert(launcher);
  return launchers;
}

std::set<pid_t> LauncherRecords::launchers_of(const std::vector<pid_t>& pids) const {
  std::set<pid_t> launchers;
  for (const pid_t pid : pids) {
    if (launcher_of_.contains(pid)) launchers.insert(launcher_of_.at(pid));
  }
  return launchers;
}

}  // namespace gpurun
