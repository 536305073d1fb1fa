#include "slurm/spares.hpp"

#include <arpa/inet.h>
#include <netdb.h>

#include <algorithm>

#include "base/error.hpp"
#include "launchers/flags.hpp"
#include "launchers/launch.hpp"
#include "slurm/node_question.hpp"

namespace gpurun {
namespace {

/// Whether the next word belongs to this one, which is one of srun's options or a value.
bool awaits_value(const std::string& word) {
  static const Strings switches = split(
      "compress contiguous disable-status exact exclusive hold immediate kill-on-bad-exit label multi-prog "
      "nice no-allocate "
      "no-kill overcommit overlap oversubscribe preserve-env propagate pty quiet quit-on-interrupt reboot "
      "resv-ports send-libs "
      "spread-job unbuffered use-min-nodes verbose",
      ' ');
  if (word.starts_with("--"))
    return !contains(word, "=") && std::ranges::count(switches, word.substr(2)) == 0;
  return word.size() == 2 && word[0] == '-' && !contains("EHIKOQXZklsuv", word.substr(1));
}

/// Takes one of srun's own options out of the command, and returns its value.
std::optional<std::string> take_option(Strings& command, const std::string& letter, const std::string& name) {
  for (auto word = command.begin() + 1; word != command.end(); ++word) {
    if (*word == "--" || (!word->starts_with('-') && !awaits_value(word[-1]))) break;
    const bool is_apart = (*word == letter || *word == name) && word + 1 != command.end();
    if (!is_apart && !word->starts_with(name + "=") && !(word->starts_with(letter) && word->size() > 2))
      continue;
    std::string value = is_apart ? word[1] : word->substr(word->starts_with("--") ? name.size() + 1 : 2);
    command.erase(word, word + (is_apart ? 2 : 1));
    return value;
  }
  return std::nullopt;
}

bool is_among(const Strings& nodes, const std::string& node) { return std::ranges::count(nodes, node) > 0; }

/// Only where it is an address: before a port, or after the name of a flag or variable for one.
std::string with_address_moved(std::string text, const std::string& from, const std::string& to,
                               const std::string& before) {
  const auto is_in_name = [](char c) { return is_alnum(c) || c == '-' || c == '_' || c == '.'; };
  for (auto at = text.find(from); !from.empty() && at != std::string::npos; at = text.find(from, at + 1)) {
    std::size_t end = at + from.size();
    // The rest of a full name.
    if (!is_digit(from[0]) && end < text.size() && text[end] == '.')
      end = std::min(text.find_first_of(": \"'", end), text.size());
    if ((at > 0 && is_in_name(text[at - 1])) || (end < text.size() && is_in_name(text[end]))) continue;
    const std::string lead = to_lower(trim(before + " " + text.substr(0, at)));
    const std::string name = lead.substr(lead.rfind(' ') + 1);
    const bool has_port = end + 1 < text.size() && text[end] == ':' && is_digit(text[end + 1]);
    if (!has_port && !any_glob_matches({"*master*", "*addr*", "*endpoint*", "*[-_]ip*", "*head*"}, name))
      continue;
    text.replace(at, end - at, to);
    at += to.size() - 1;
  }
  return text;
}

}  // namespace

Spares::Spares(const JobSpec& job, int count,
               const std::function<std::string(const std::string&)>& address_of) {
  if (count == 0) return;
  allocation_ = hosts_in(job.variable("SLURM_JOB_NODELIST"));
  if (base_name(job.command[0]) != "srun" || allocation_.empty())
    throw UserError("--spares needs gpurun in front of srun, inside an allocation",
                    "write `gpurun --spares 1 -- srun -N4 …` in a script for `sbatch -N5 --no-kill`; the job "
                    "was not started");
  Strings command = job.command;
  const Strings wanted = hosts_in(take_option(command, "-w", "--nodelist").value_or(""));
  const Strings excluded = hosts_in(take_option(command, "-x", "--exclude").value_or(""));
  const auto nodes = take_option(command, "-N", "--nodes");
  Strings usable = allocation_;
  std::erase_if(usable, [&](const std::string& node) { return is_among(excluded, node); });
  const auto size = nodes            ? to_int(*nodes).value_or(0)
                    : wanted.empty() ? std::ssize(usable) - count
                                     : std::ssize(wanted);
  if (size < 1 || size + count > std::ssize(usable) || std::ssize(wanted) > size)
    throw UserError(
        fmt::format("{} nodes are too few for a step of {} and {} to spare", usable.size(),
                    nodes.value_or(fmt::to_string(size)), count),
        "ask sbatch for as many nodes as srun's -N and --spares together; the job was not started");
  std::stable_partition(usable.begin(), usable.end(),
                        [&](const std::string& node) { return is_among(wanted, node); });
  for (const std::string& node : allocation_) {
    const auto place = std::ranges::find(usable, node) - usable.begin();
    if (place < size) in_use_.push_back(node);
    if (place >= size && place < size + count) standing_by_.push_back(node);
  }
  first_at_start_ = in_use_[0];
  // Only those that the job's words could name.
  for (const std::string& node : {first_at_start_, allocation_[0]}) addresses_[node] = address_of(node);
}

JobSpec Spares::placed(JobSpec job) const {
  if (in_use_.empty()) return job;
  for (const auto& [letter, name] : {std::pair{"-w", "--nodelist"}, {"-x", "--exclude"}, {"-N", "--nodes"}})
    take_option(job.command, letter, name);
  Strings moved = faulty_;
  if (in_use_[0] != first_at_start_) moved.push_back(first_at_start_);
  for (const std::string& node : Strings(moved)) moved.push_back(value_at(addresses_, node));
  for (const std::string& from : moved) {
    for (std::size_t i = 1; i < job.command.size(); ++i)
      job.command[i] = with_address_moved(job.command[i], from, in_use_[0],
                                          job.command[i - 1].starts_with('-') ? job.command[i - 1] : "");
    for (auto& [name, value] : job.env) {
      if (!name.starts_with("SLURM") && !name.starts_with("SSH_"))
        value = with_address_moved(value, from, in_use_[0], name);
    }
  }
  // Frameworks would take the allocation's first node.
  if (in_use_[0] != allocation_[0]) job.env.try_emplace("MASTER_ADDR", in_use_[0]);
  Strings flags{fmt::format("--nodes={}", in_use_.size()), "--nodelist=" + join(in_use_, ",")};
  // A step that has lost a node keeps its processors on the others.
  if (!faulty_.empty()) flags.emplace_back("--overlap");
  job.command.insert(job.command.begin() + 1, flags.begin(), flags.end());
  return job;
}

bool Spares::is_in_use(const std::string& node) const { return is_among(in_use_, node); }

std::optional<std::string> Spares::replace(const std::string& node,
                                           const std::function<bool(const std::string&)>& is_sound) {
  faulty_.push_back(node);
  while (!standing_by_.empty()) {
    const std::string spare = standing_by_.front();
    standing_by_.erase(standing_by_.begin());
    if (!is_sound(spare)) {
      faulty_.push_back(spare);
      continue;
    }
    Strings next = allocation_;
    std::erase_if(next,
                  [&](const std::string& one) { return one == node || (one != spare && !is_in_use(one)); });
    in_use_ = next;
    return spare;
  }
  return std::nullopt;
}

std::string address_of_node(const std::string& node) {
  const addrinfo wanted{.ai_family = AF_INET};
  addrinfo* found = nullptr;
  if (getaddrinfo(node.c_str(), nullptr, &wanted, &found) != 0) return {};
  std::array<char, INET_ADDRSTRLEN> text{};
  inet_ntop(AF_INET, &reinterpret_cast<sockaddr_in*>(found->ai_addr)->sin_addr, text.data(), text.size());
  freeaddrinfo(found);
  // A host may know itself by a loopback address, which the job's words mean otherwise.
  return std::string_view(text.data()).starts_with("127.") ? "" : text.data();
}

bool node_is_sound(const std::string& node, const JobSpec& job, const std::function<bool()>& is_stopped) {
  constexpr Seconds longest_check = 60;
  constexpr Seconds time_to_answer = 10;
  // A node without gpurun passes by answering.
  HelperProcess check = start_on_node(node, job, R"(echo answered; test -x "$0" || exit 0; exec "$0" check)");
  std::string text;
  const Seconds started = monotonic_now();
  HelperProcess::End end = HelperProcess::End::timed_out;
  while (end == HelperProcess::End::timed_out && !is_stopped() &&
         monotonic_now() < started + (contains(text, "answered") ? longest_check : time_to_answer))
    end = check.collect(0.25, text);
  return end == HelperProcess::End::finished;
}

}  // namespace gpurun
