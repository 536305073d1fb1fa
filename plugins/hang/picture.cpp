#include "picture.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <gpurun/text.hpp>
#include <nlohmann/json.hpp>

#include "branches.hpp"
#include "waits.hpp"

namespace gpurun::hang {
namespace {

constexpr std::size_t shown_groups = 4;
constexpr std::size_t shown_frames = 5;

using plugin::spell_ranks;

/// The innermost frame, then the user's own.
plugin::Strings shown_stack(const plugin::Strings& stack) {
  plugin::Strings frames;
  for (const auto& frame : stack) {
    if (frames.size() == shown_frames || (!frames.empty() && is_library_frame(frame))) continue;
    const auto library = frame.rfind("-packages/");
    frames.push_back("  " + (library == std::string::npos ? frame : frame.substr(library + 10)));
  }
  return frames;
}

/// A forked worker's stack goes on with the frames of the rank that started it.
plugin::Strings worker_part(const plugin::Strings& stack) {
  return {stack.begin(), std::ranges::find_if(stack, [](const std::string& frame) {
            return frame.ends_with(" in _worker_loop");
          })};
}

bool is_inside(const Rank& rank, const std::string& file, const std::string& function) {
  return std::ranges::any_of(rank.stack, [&](const std::string& frame) {
    return frame.find(file) != std::string::npos && frame.ends_with(" in " + function);
  });
}

bool waits_for_worker(const Rank& rank) {
  return is_inside(rank, "/torch/utils/data/dataloader.py", "_try_get_data");
}

std::string activity(const Rank& rank) {
  if (!rank.condition.empty()) return rank.condition;
  if (rank.in_debugger) return "at a debugger's prompt";
  if (rank.group) return "waiting in " + rank.operation;
  if (rank.in_transfer) return "waiting in a send or recv";
  if (rank.waits_for == "lock") return "waiting for the lock " + rank.awaited;
  if (rank.waits_for == "thread") return fmt::format("waiting at its exit for the thread `{}`", rank.awaited);
  if (waits_for_worker(rank)) return "waiting for a worker of its DataLoader";
  return rank.counts.empty() && rank.world == 0 ? "in no process group" : "not in a collective";
}

/// A rank that ran out of batches has gone on to a barrier, and stays away from the others' collective.
bool has_moved_on(const Rank& rank) { return rank.operation.ends_with("barrier"); }

std::string names_of(const std::vector<const Rank*>& ranks) {
  std::set<int> numbers;
  for (const Rank* rank : ranks) numbers.insert(rank->rank);
  return spell_ranks(numbers);
}

struct Group {
  const Rank* example;
  std::set<int> ranks;
  std::set<std::string> hosts;
};

/// Those that don't wait come first, and among equals the smallest group.
std::vector<Group> group_by_stack(const Ranks& ranks) {
  std::map<std::pair<std::string, plugin::Strings>, Group> by_stack;
  for (const auto& [pid, rank] : ranks) {
    Group& group = by_stack.try_emplace({activity(rank), rank.stack}, Group{&rank}).first->second;
    if (rank.rank >= 0) group.ranks.insert(rank.rank);
    group.hosts.insert(rank.host);
  }
  std::vector<Group> groups;
  groups.reserve(by_stack.size());
  for (auto& [stack, group] : by_stack) groups.push_back(std::move(group));
  std::ranges::sort(groups, {}, [](const Group& group) {
    return std::tuple(
        group.example->group.has_value(), group.example->in_transfer, group.ranks.size(),
        // Where gpurun can't see collectives, those who wait in one stand in a library.
        !group.example->group && !group.example->stack.empty() && is_library_frame(group.example->stack[0]),
        !has_moved_on(*group.example), group.ranks.empty() ? 1 : -*group.ranks.begin());
  });
  return groups;
}

/// Says which of the ranks in different collectives left the common path, and what to do. Null if nothing
/// shows.
const Rank* explain_mismatch(const std::vector<Group>& groups, plugin::Finding& finding) {
  const Rank& odd = *groups.front().example;
  std::vector<std::pair<const Rank*, std::string>> branched;
  for (std::size_t i = 0; i < std::min(groups.size(), shown_groups); ++i) {
    if (std::string branch = branch_on_rank(groups[i].example->stack); !branch.empty())
      branched.emplace_back(groups[i].example, std::move(branch));
  }
  if (branched.size() != 1) {
    finding.advice = {
        "make every rank call the same collectives in the same order; if some run out of batches first, even "
        "them out or use DDP's join()"};
    const bool stands_out = groups[0].ranks.size() < groups[1].ranks.size() ||
                            has_moved_on(odd) != has_moved_on(*groups[1].example);
    return stands_out ? &odd : nullptr;
  }
  const auto& [rank, branch] = branched[0];
  finding.notes = {
      fmt::format("rank {} left the common path at {}, which asks for the rank", rank->rank, branch)};
  finding.advice = {is_inside(*rank, "/torch/nn/parallel/distributed.py", "forward")
                        ? "DDP's forward pass broadcasts buffers to all ranks: on one rank alone, call the "
                          "inner model (model.module)"
                        : fmt::format("let every rank reach this {}, and keep only the work of one rank, "
                                      "such as writing a file, under the `if`",
                                      has_moved_on(*rank) ? "barrier" : "collective")};
  return rank;
}

}  // namespace

std::string name_of(const Rank& rank) {
  return rank.rank < 0 ? "the job" : fmt::format("rank {}", rank.rank);
}

bool is_library_frame(const std::string& frame) {
  return frame.find("-packages/") != std::string::npos || frame.find("/lib/python") != std::string::npos ||
         frame.starts_with("<frozen");
}

std::string own_frame(const Rank& rank) {
  const auto frame = std::ranges::find_if_not(rank.stack, is_library_frame);
  return frame == rank.stack.end() ? "" : *frame;
}

const Rank& odd_rank(const Ranks& ranks) { return *group_by_stack(ranks).front().example; }

void Rank::begin_training() {
  longest_stay = 0;
  stay_is_from_startup = has_trained = true;
}

void Rank::take_sample(const plugin::Event& sample, double now) {
  std::map<std::string, long long> new_counts;
  for (const auto& entry : plugin::split_at(sample.field("counts"), ',')) {
    new_counts[entry.substr(0, entry.rfind('='))] =
        std::llround(plugin::number_in(entry.substr(entry.rfind('=') + 1), 0));
  }
  plugin::Strings new_stack = plugin::split_at(sample.field("stack"), '\n');
  // The first sample with new counts has no stack.
  const bool has_new_stack = !stack.empty() && new_stack != stack;
  const bool has_moved = new_counts != counts || has_new_stack;
  if (new_counts != counts) waited = 0;
  if (has_moved) {
    if (!std::exchange(stay_is_from_startup, false))
      longest_stay = std::max(longest_stay, sampled_at - here_since);
    here_since = now;
  }
  const auto is_in_model = [](const std::string& frame) {
    return frame.find("/torch/nn/modules/") != std::string::npos;
  };
  if (has_new_stack && std::ranges::any_of(new_stack, is_in_model)) ran_model_at = now;
  if (has_moved || sample.field("idle").empty()) {
    longest_idle = std::max(longest_idle, std::exchange(idle_for, 0));
  } else {
    idle_for += now - sampled_at;
  }
  is_blocked = sample.field("idle") == "blocked";
  sampled_at = now;
  counts = std::move(new_counts);
  stack = std::move(new_stack);
  worker_stack = plugin::split_at(sample.field("worker_stack"), '\n');
  group = sample.fields.contains("group") ? std::optional(sample.field("group")) : std::nullopt;
  operation = sample.field("operation");
  members.clear();
  for (const auto& member : plugin::split_at(sample.field("members"), ','))
    members.insert(plugin::integer_in(member, -1));
  waits_if_ahead = plugin::split_at(sample.field("waits_if_ahead"), ',');
  unfinished = plugin::split_at(sample.field("unfinished"), ',');
  is_wait_inferred = false;
  spins = sample.fields.contains("spins");
  in_transfer = sample.fields.contains("transfer");
  in_debugger = !sample.field("debugger").empty();
  is_still = sample.fields.contains("still");
  waits_for = sample.field("waits_for");
  awaited = sample.field("lock") + sample.field("thread");
  if (sample.rank >= 0) rank = sample.rank;
  unanswered = 0;
  state = 0;
  condition.clear();
}

void Rank::forget_wait() {
  group.reset();
  waits_if_ahead.clear();
  unfinished.clear();
  in_transfer = false;
}

plugin::Strings describe_stacks(const Ranks& ranks) {
  plugin::Strings lines;
  const bool has_remote = !ranks.empty() && plugin::is_remote(ranks.rbegin()->first);
  const std::vector<Group> groups = group_by_stack(ranks);
  for (std::size_t i = 0; i < groups.size(); ++i) {
    // The last group is the crowd that waits, which is always worth a look.
    if (i + 1 >= shown_groups && i + 1 < groups.size()) {
      if (i + 1 == shown_groups)
        lines.push_back(fmt::format("({} more groups of ranks are left out)", groups.size() - shown_groups));
      continue;
    }
    const std::string where = has_remote ? " on " + plugin::spell_hosts(groups[i].hosts) : "";
    lines.push_back(fmt::format("{}{}: {}",
                                groups[i].ranks.empty() ? "a process" : spell_ranks(groups[i].ranks), where,
                                activity(*groups[i].example)));
    const Rank& example = *groups[i].example;
    for (const auto& frame : shown_stack(example.stack)) lines.push_back(frame);
    if (!example.worker_stack.empty())
      lines.emplace_back(example.waits_for == "thread" ? "  the thread is at:" : "  the worker is at:");
    for (const auto& frame : shown_stack(worker_part(example.worker_stack))) lines.push_back("  " + frame);
  }
  return lines;
}

std::string spell_inspection(const std::map<std::string, Ranks>& jobs, const Ranks& outside_groups) {
  constexpr std::size_t most_groups = 32;
  std::string text;
  auto listed = nlohmann::ordered_json::array();
  const auto add = [&](const std::string& summary, const Ranks& ranks) {
    if (!summary.empty()) text += summary + "\n";
    for (const auto& line : describe_stacks(ranks)) text += line + "\n";
    const std::vector<Group> groups = group_by_stack(ranks);
    auto shown = nlohmann::ordered_json::array();
    for (const Group& group : groups) {
      if (shown.size() + 1 >= most_groups && &group != &groups.back()) continue;
      shown.push_back({{"ranks", group.ranks},
                       {"hosts", group.hosts},
                       {"activity", activity(*group.example)},
                       {"stack", group.example->stack},
                       {"worker_stack", worker_part(group.example->worker_stack)}});
    }
    listed.push_back(
        {{"summary", summary}, {"groups", shown}, {"groups_left_out", groups.size() - shown.size()}});
  };
  for (const auto& [store, ranks] : jobs) {
    const bool someone_waits =
        std::ranges::any_of(ranks, [](const auto& entry) { return entry.second.group.has_value(); });
    add(someone_waits ? describe_hang(ranks).summary : "no rank waits for another", ranks);
  }
  if (!outside_groups.empty()) add("", outside_groups);
  if (text.empty())
    text =
        "no rank has called init_process_group or imported a framework yet, or the Python agent is not "
        "loaded in them\n";
  return nlohmann::ordered_json{{"jobs", listed}, {"text", text}}.dump(
      -1, ' ', false, nlohmann::json::error_handler_t::replace);
}

plugin::Finding describe_hang(const Ranks& ranks) {
  const Rank& longest = std::ranges::max_element(ranks, {}, [](const auto& entry) {
                          return std::pair(entry.second.group.has_value(), entry.second.waited);
                        })->second;
  std::set<int> waiting;
  std::set<std::string> operations;
  for (const auto& [pid, rank] : ranks) {
    if (!rank.group) continue;
    waiting.insert(rank.rank);
    operations.insert(rank.operation);
  }
  const std::vector<const Rank*> absent = absent_ranks(ranks);
  std::vector<const Rank*> idle = absent;
  std::erase_if(idle, [](const Rank* rank) { return rank->in_transfer; });
  const Rank* blamed = idle.empty() ? nullptr : idle[0];

  const std::string time = std::to_string(std::lround(longest.waited)) + "s";
  const std::string wait = fmt::format("{}{} waited {} in {}", spell_ranks(waiting),
                                       waiting.size() == 1 ? " has" : " have", time, longest.operation);
  plugin::Finding finding{.cause = "hang.collective", .details = describe_stacks(ranks)};
  const std::vector<Group> groups = group_by_stack(ranks);
  if (blamed != nullptr) {
    finding.summary = fmt::format("{} for {}", wait, names_of(idle));
    if (waits_for_worker(*blamed)) {
      finding.advice = {
          "see what the DataLoader's worker waits for; a forked one inherits every lock that another thread "
          "held, "
          "which multiprocessing_context=\"spawn\" avoids"};
    }
  } else if (!absent.empty()) {
    const std::vector<const Rank*> behind = ranks_behind_transfers(ranks);
    finding.summary = fmt::format("{} for {}, held up in a send or recv{}", wait, names_of(absent),
                                  behind.empty() ? "" : " while " + names_of(behind) + " stayed away");
    blamed = behind.empty() ? absent[0] : behind[0];
  } else if (groups.size() > 1 &&
             (operations.size() > 1 || static_cast<int>(ranks.size()) >= longest.world)) {
    const Rank& odd = *groups.front().example;
    finding.summary = fmt::format("the ranks have waited {} in different collectives: {} in {}, {} in {}",
                                  time, spell_ranks(groups.front().ranks), odd.operation,
                                  spell_ranks(groups.back().ranks), groups.back().example->operation);
    blamed = explain_mismatch(groups, finding);
  } else {
    finding.summary = wait + (static_cast<int>(ranks.size()) < longest.world
                                  ? " for a rank that has exited, or that gpurun can't see"
                                  : ", which every rank has entered");
  }
  if (blamed != nullptr) {
    finding.rank = blamed->rank;
    finding.host = blamed->host;
    finding.frame = own_frame(*blamed);
  }
  finding.evidence = {fmt::format("rank {} has an unfinished operation, {}, at {}", longest.rank,
                                  longest.operation, own_frame(longest))};
  return finding;
}

}  // namespace gpurun::hang
