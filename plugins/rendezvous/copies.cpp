#include "copies.hpp"

#include <fmt/format.h>

#include <filesystem>
#include <gpurun/procfs.hpp>
#include <gpurun/text.hpp>
#include <nlohmann/json.hpp>

namespace gpurun::rendezvous {
namespace {

using plugin::Strings;

constexpr std::size_t max_remembered = 20'000;

std::string variable_of(const Strings& environment, const std::string& name) {
  for (const auto& entry : environment) {
    if (entry.starts_with(name + "=")) return entry.substr(name.size() + 1);
  }
  return {};
}

std::string folder_of(int pid) {
  std::error_code unreadable;
  return std::filesystem::read_symlink(fmt::format("/proc/{}/cwd", pid), unreadable);
}

std::string array_task_of(int pid) {
  const Strings environment = plugin::process_words(pid, "environ");
  std::string task;
  for (const char* name :
       {"SLURM_ARRAY_TASK_ID", "PBS_ARRAY_INDEX", "PBS_ARRAYID", "LSB_JOBINDEX", "SGE_TASK_ID"})
    task += variable_of(environment, name) + ",";
  return task;
}

bool is_launcher_name(const std::string& script) {
  static const std::set<std::string> names{
      "torchrun",   "torch.distributed.run",    "torch.distributed.launch",
      "accelerate", "accelerate-launch",        "accelerate.commands.launch",
      "deepspeed",  "deepspeed.launcher.launch"};
  return names.contains(plugin::last_component(script));
}

/// The process and its ancestors, the nearest first.
std::vector<int> lineage_of(int pid) {
  std::vector<int> pids;
  for (; pid > 0 && std::ranges::count(pids, pid) == 0; pid = plugin::process_status(pid).parent)
    pids.push_back(pid);
  return pids;
}

std::optional<Work> work_of(int pid) {
  // A child of mp.spawn shows only multiprocessing's own command.
  const bool is_spawned = plugin::command_line(pid).ends_with(" --multiprocessing-fork");
  if (is_spawned) pid = plugin::process_status(pid).parent;
  Work work{script_and_arguments(plugin::process_words(pid, "cmdline")), folder_of(pid)};
  if (work.words.empty() || work.folder.empty()) return std::nullopt;
  work.words[0] = (std::filesystem::path(work.folder) / work.words[0]).lexically_normal();
  work.array_task = array_task_of(pid);
  return work;
}

/// The port that gpurun gave the process in place of `port`; empty if none.
std::string port_moved_to(int pid, const std::string& port) {
  using nlohmann::json;
  const json orders =
      json::parse(variable_of(plugin::process_words(pid, "environ"), "GPURUN_CORRECTIONS"), nullptr, false);
  try {
    for (const json& correction : orders.at("corrections")) {
      if (correction.at("id") == "port" && correction.at("from") == port) return correction.at("to");
    }
  } catch (const json::exception&) {
    return {};  // Most processes have no such variable.
  }
  return {};
}

/// The correction may have been written into the script's own arguments.
bool is_same_but_for_port(Work moved, const Work& own, const std::string& from, const std::string& to) {
  for (std::size_t i = 0; i < std::min(moved.words.size(), own.words.size()); ++i) {
    const auto at = moved.words[i].rfind(to);
    if (at != std::string::npos && moved.words[i] != own.words[i])
      moved.words[i].replace(at, to.size(), from);
  }
  return moved == own;
}

}  // namespace

Strings script_and_arguments(const Strings& command) {
  const std::size_t index = plugin::python_script_index(command);
  if (index == 0) return {};
  Strings words(command.begin() + static_cast<std::ptrdiff_t>(index), command.end());
  if (is_launcher_name(words[0])) {
    auto script = std::ranges::find_if(words, [](const std::string& word) {
      return word == "-m" || word == "--module" || (word.ends_with(".py") && !word.starts_with('-'));
    });
    if (script != words.end() && script->starts_with('-')) ++script;
    if (script != words.end()) words.erase(words.begin(), script);
  }
  std::erase_if(words, [](const std::string& word) {
    return word.starts_with("--local-rank=") || word.starts_with("--local_rank=");
  });
  return words;
}

void Copies::on_record(const plugin::Event& record) {
  const std::string& kind = record.text;
  if (kind == "hello" && processes_.size() < max_remembered) {
    processes_[record.pid] = {.parent = record.integer("parent")};
    if (const auto parent = processes_.find(record.integer("parent")); parent != processes_.end())
      parent->second.started_ranks = true;
  }
  const auto known = processes_.find(record.pid);
  if (known == processes_.end()) return;
  Process& process = known->second;
  if (kind == "hello" || kind == "launch" || kind == "init") {
    if (auto work = work_of(record.pid)) process.works.insert(std::move(*work));
  }
  if (kind == "launch") process.is_launcher = true;
  if (kind == "init_failed" || kind == "exception") process.has_failed = true;
  if (kind == "gone" && !process.has_failed && (!process.is_launcher || process.started_ranks))
    processes_.erase(known);
}

/// Without the agent, only gpurun's own command tells what the job is.
bool Copies::runs_command(int pid) const {
  const Strings command = plugin::split_at(host_.fact("launcher.command"), '\n');
  const Strings words = plugin::process_words(pid, "cmdline");
  if (command.empty() || words.size() < command.size()) return false;
  // An interpreter, or a gpurun, may stand in front.
  const auto first = words.end() - std::ssize(command);
  return plugin::last_component(*first) == plugin::last_component(command[0]) &&
         std::equal(first + 1, words.end(), command.begin() + 1) && folder_of(pid) == folder_of(getpid()) &&
         array_task_of(pid) == array_task_of(getpid());
}

std::optional<int> Copies::find(const std::string& port, int holder) const {
  // What started gpurun is no copy, and neither is the part of this job that failed.
  const std::vector<int> ancestors = lineage_of(getpid());
  std::set<int> own(ancestors.begin(), ancestors.end());
  std::set<Work> failed;
  for (const auto& [pid, process] : processes_) {
    if (!process.has_failed && (!process.is_launcher || process.started_ranks)) continue;
    failed.insert(process.works.begin(), process.works.end());
    own.insert(pid);
    const auto parent = processes_.find(process.parent);
    if (parent != processes_.end() && parent->second.is_launcher) own.insert(process.parent);
  }
  const auto is_copy = [&](int pid, const std::string& moved_to) {
    for (const int member : lineage_of(pid)) {
      if (own.contains(member)) break;
      const auto work = work_of(member);
      const auto is_same = [&](const Work& ours) {
        return moved_to.empty() ? *work == ours : is_same_but_for_port(*work, ours, port, moved_to);
      };
      if (failed.empty() ? runs_command(member) : work && std::ranges::any_of(failed, is_same)) return true;
    }
    return false;
  };
  if (is_copy(holder, "")) return holder;
  for (const int pid : plugin::numbered_entries("/proc")) {
    if (const std::string moved_to = port_moved_to(pid, port); !moved_to.empty() && is_copy(pid, moved_to))
      return pid;
  }
  return std::nullopt;
}

}  // namespace gpurun::rendezvous
