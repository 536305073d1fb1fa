// The part of an attempt that runs on other hosts.
#include "base/locations.hpp"
#include "diagnosis/other_hosts.hpp"
#include "run/attempt.hpp"
#include "slurm/faulty_node.hpp"

namespace gpurun {

std::unique_ptr<RemoteHosts> Attempt::listen_for_hosts() {
  const bool may_span_hosts =
      state().launch.may_be_remote() || (state().runs_script && !state().launch.is_part_of_job &&
                                         to_int(spec_.variable("SLURM_JOB_NUM_NODES")) > 1);
  return may_span_hosts && !context_.policy.no_agent && channel_.is_open() ? open_hosts() : nullptr;
}

std::unique_ptr<RemoteHosts> Attempt::open_hosts() try {
  if (context_.policy.key_file.empty() && user_configuration_folder().empty()) return nullptr;
  return std::make_unique<RemoteHosts>(
      context_.loop, context_.policy.key_file, [this](const Observation& seen) { on_other_host(seen); },
      [this](Finding finding) { watch_->detection()->add_finding(std::move(finding)); });
} catch (const std::system_error&) {
  return nullptr;  // Out of descriptors.
}

void Attempt::gather_members() {
  const Membership* const membership = context_.team.membership();
  if (hosts_ || membership == nullptr || membership->index != 0 || !state().is_bound_to_members()) return;
  hosts_ = open_hosts();
  if (hosts_)
    context_.team.tell({.kind = Message::Kind::share, .fields = {{head_variable, hosts_->address()}}});
}

void Attempt::link_up(const std::string& address) try {
  const auto head = HeadAddress::read(address);
  if (!head || hosts_ || !is_running()) return;
  Membership way = *context_.team.membership();
  way.index = 1;
  way.ports = head->ports;
  const auto on_order = [this](const Strings& order) {
    if (order[0] == "welcome" || order[0] == "lost")
      watch_->observe(
          recorded(seen::ForPlugins(), "head", {}, {{"connected", order[0] == "welcome" ? "1" : "0"}}));
  };
  uplink_.emplace(context_.loop, channel_, state(), Uplink::Setup{head->token, way, true, on_order});
} catch (const std::system_error&) {
  return;  // This host is then judged alone.
}

void Attempt::on_other_host(const Observation& observation) {
  const bool is_silence = std::holds_alternative<seen::HostSilence>(observation.what);
  watch_->observe(observation);
  check_resumption(observation);
  if (state().ranks_met) context_.team.on_ranks_met();
  // Hosts that fall silent together get one note.
  if (is_silence && is_running())
    timers_.silence = context_.loop.after(beat_interval / 2, [this] { note_silence(); });
}

void Attempt::note_silence() {
  std::optional<Finding> lost = find_lost_host(state());
  if (!lost) {
    if (noted_.erase({"node.lost", false}) > 0) context_.console.note("every host answers again");
    return;
  }
  // This is never put to the policy, since silence alone must not end a job.
  lost->notes = {"it may be only gpurun's connection that is cut, so gpurun keeps waiting"};
  context_.on_finding(*lost, false);
  carry_out(Annotate{*lost});
}

void Attempt::judge_silence() {
  if (state().silent_hosts.empty() || !is_running()) return question_.reset();
  const Command command = react_to_silence(context_.policy, state());
  const Kill* const kill = std::get_if<Kill>(&command);
  // The others may only wait for that node's long save, while its watcher is starved or cut off.
  const bool is_unproven = kill != nullptr && kill->reason && kill->reason->urgency == Urgency::overdue;
  if (!is_unproven || slurm_confirms_loss(faulty_node(*kill->reason, spec_))) carry_out(command);
}

bool Attempt::slurm_confirms_loss(const std::string& node) try {
  if (!question_ || question_->is_stale() || question_->node() != node)
    question_.emplace(context_.loop, spec_, node, likely_living_node(state()));
  return question_->shows_loss();
} catch (const std::system_error&) {
  return false;
}

void Attempt::check_for_hosts() {
  constexpr Seconds time_to_connect = 6;
  const Seconds now = watch_->now();
  const bool has_met = state().ranks_met && now > *state().ranks_met + time_to_connect;
  // Before the deadline, nothing shows that the job is not just waiting for its nodes.
  const bool is_unheard =
      state().processes.empty() && now > time_to_connect &&
      (!hosts_->problem().empty() || changes_.read().has_trained ||
       (state().launch.may_be_remote() &&
        now > context_.policy.hang_timeout.value_or(context_.policy.stall_timeout.value_or(0)) +
                  time_to_connect));
  if (!has_met && !is_unheard) {
    timers_.hosts = context_.loop.after(std::clamp(now / 10, 1.0, 30.0), [this] { check_for_hosts(); });
  } else if (const std::string part = unseen_part(state(), true); !part.empty()) {
    context_.console.note(fmt::format("{} can't see {}: {}",
                                      context_.policy.hang_timeout ? "--hang-timeout" : "--stall-timeout",
                                      part, why_hosts_are_unseen()));
  }
}

std::string Attempt::why_hosts_are_unseen() const {
  return hosts_->problem().empty() ? "no agent has reported from there; a host needs this gpurun at the same "
                                     "path, its key file and variables, and a way to connect here"
                                   : hosts_->problem();
}

void Attempt::end_what_hosts_left(bool was_killed) {
  hosts_->drain();
  const auto are_gone = [&] {
    return std::ranges::all_of(state().hosts_with_ranks(),
                               [&](const std::string& host) { return state().silent_hosts.contains(host); });
  };
  // After a stop they may be saving. What a script has left running may be their launcher.
  const bool are_orphans = was_killed || !state().runs_script || job_.is_gone();
  if (state().members || state().stop_signal != 0 || !are_orphans || are_gone()) return;
  hosts_->end_ranks(context_.policy.grace);
  context_.loop.run_until([&] { return are_gone() || context_.inbox.stop_signal() != 0; },
                          context_.policy.grace + 2 * beat_interval);
}

}  // namespace gpurun
