#include "remote/uplink.hpp"

#include <sys/syscall.h>
#include <unistd.h>

#include "base/files.hpp"
#include "model/finding_json.hpp"
#include "process/proc.hpp"
#include "remote/surroundings.hpp"

namespace gpurun {

Uplink::Uplink(EventLoop& loop, AgentChannel& agents, const JobState& state, Setup setup)
    : loop_(loop),
      agents_(agents),
      state_(state),
      setup_(std::move(setup)),
      id_(random_hex(8)),
      link_(loop, setup_.way_to_head, [this](const ChannelLink::News& news) { on_news(news); }) {
  beat();
}

void Uplink::pass_on(const Observation& observation) {
  const pid_t pid = observation.process.pid;
  if (!is_welcome_ || !observation.record || pid <= 0) return;
  Event record = *observation.record;
  const std::string& kind = record.text;
  if (kind == "watching") samplers_[pid] = record;
  if (kind == "gone") samplers_.erase(pid);
  if (kind == "launch") childless_torchruns_.insert(pid);
  if (kind == "sample" || kind == "gone") unanswered_.erase(pid);
  if (!setup_.is_member) record.fields.merge(surroundings_of(record, state_));
  if (kind == "hello") {
    record.fields["age"] = std::to_string(monotonic_now() - to_double(record.field("started")).value_or(0));
    // The head can neither read these files nor start this process again.
    for (const char* local : {"stdout", "stderr", "launcher"}) record.fields.erase(local);
  }
  if (setup_.is_member && kind == "exception") record.fields.erase("text");
  if (!setup_.is_member || kind != "init_failed") say(std::move(record));
}

void Uplink::report(const Finding& finding) {
  say({.text = "finding", .fields = {{"finding", spell_json(whole_json_of(finding))}}});
}

void Uplink::say(Event record) {
  if (!is_welcome_) return;
  // The ranks answer together, and one line for all of them costs the head least.
  constexpr Seconds gathering = 0.005;
  const bool can_wait = record.text == "sample" || record.text == "beat";
  if (!can_wait || !flush_timer_) flush_timer_ = loop_.after(can_wait ? gathering : 0, [this] { flush(); });
  outbox_.push_back(std::move(record));
}

void Uplink::say_about(pid_t pid, const std::string& name, Fields fields) {
  const Process* const process = state_.find({.pid = pid});
  if (process == nullptr) return;
  say({.kind = EventKind::process,
       .text = name,
       .rank = process->rank,
       .pid = pid,
       .host = process->host,
       .fields = std::move(fields)});
}

void Uplink::flush() {
  flush_timer_.reset();
  for (const auto& line : pack(std::exchange(outbox_, {}))) link_.send(0, line);
}

void Uplink::on_news(const ChannelLink::News& news) {
  using enum ChannelLink::News::Kind;
  if (news.kind == from) return obey(split(news.text, ' '));
  outbox_.clear();
  if (std::exchange(is_welcome_, false)) setup_.on_order({"lost"});
  if (news.kind != joined) return;
  outbox_.push_back(
      {.text = "watcher", .host = host_name(), .fields = {{"token", setup_.token}, {"id", id_}}});
  flush();
}

void Uplink::obey(const Strings& order) {
  if (order.empty()) return;
  const std::string& verb = order[0];
  if (verb == "ask" && order.size() > 1) return ask(order[1]);
  if (verb == "dump" && order.size() > 1) return dump(to_int(order[1]).value_or(0));
  if (verb == "welcome") catch_up();
  if (verb == "sync") agents_.drain();
  setup_.on_order(order);
  if (verb == "sync") say({.text = "synced"});
}

void Uplink::catch_up() {
  is_welcome_ = true;
  samplers_.clear();
  unanswered_.clear();
  for (const Observation& past : state_.journal->read().value_or(std::vector<Observation>())) pass_on(past);
}

void Uplink::ask(const std::string& request) {
  // Only this host can tell a stopped process from a busy one.
  for (const pid_t pid : unanswered_) {
    if (const auto process = read_process(pid))
      say_about(pid, "silent", {{"state", std::string(1, process->state)}});
  }
  for (const auto& [pid, record] : samplers_) {
    if (request != "joined") unanswered_.insert(pid);
  }
  agents_.ask_agents(request);
}

void Uplink::dump(pid_t pid) const {
  if (!samplers_.contains(pid)) return;
  const Event& sampler = samplers_.at(pid);
  if (const auto signal = to_int(sampler.field("dump_signal")))
    syscall(SYS_tgkill, pid, to_int(sampler.field("thread")).value_or(0), *signal);
}

void Uplink::beat() {
  // Ranks without the agent never say hello, but a torchrun has children only once the nodes have met.
  std::erase_if(childless_torchruns_, [&](pid_t pid) {
    const bool has_children = !descendants_of(pid).empty();
    if (has_children) say_about(pid, "children");
    return has_children || !read_process(pid);
  });
  say({.text = "beat"});
  beat_timer_ = loop_.after(beat_interval, [this] { beat(); });
}

}  // namespace gpurun
