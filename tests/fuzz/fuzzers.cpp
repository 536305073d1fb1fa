// libFuzzer's targets, one for each parser of our own. FUZZ_TARGET chooses; scripts/torture runs them all.

#include <gpurun/device_list.hpp>
#include <gpurun/fatbin.hpp>

#include "agent/hold.hpp"
#include "base/secrets.hpp"
#include "cluster/coordinator.hpp"
#include "cluster/shared_corrections.hpp"
#include "config/presets.hpp"
#include "fake_host.hpp"
#include "hang/hang_detector.hpp"
#include "launchers/argument_edit.hpp"
#include "launchers/corrections.hpp"
#include "rendezvous/conflicts.hpp"
#include "shipped_rules.hpp"
#include "sources/agent_record.hpp"
#include "state/job_state.hpp"
#include "views/html_report.hpp"
#include "views/json_report.hpp"

namespace gpurun {
namespace {

void require(bool holds) {
  if (!holds) std::abort();
}

void fuzz_lines(const std::string& text) {
  std::size_t size = text.size();
  const auto in_pieces = [&] { return size = size * 7 % 23 + 1; };
  require(json_report(diagnose_text(text), {}) == json_report(diagnose_text(text, in_pieces), {}));
}

void fuzz_command_lines(const std::string& text) {
  JobSpec job{split(text, '\n'), {{"SLURM_STEP_NUM_TASKS", "2"}, {"SLURM_STEP_NODELIST", text}}};
  // A host file would be opened.
  if (job.command.empty() || contains(text, "/")) return;
  find_membership({}, job, describe_launch(job));
  for (const auto& kind : correction_kinds())
    with_correction(job, {std::string(kind.id), {}, "29500", "2"}, false);
  for (const char* change : {"halve", "remove", "add", "1"}) edit_argument(job.command, {"--size", change});
  forward_variables(job, {"A"});
  masked_command(job.command);
  read_preset(YamlValue::word(text, "--apply"));
}

void fuzz_device_lists(const std::string& text) {
  const auto gpus = plugin::Inventory::parse("gpu=GPU-aa\ngpu=GPU-ab\ngpu=GPU-c\n" + text).gpus;
  const auto granted =
      plugin::granted_devices(text, gpus, plugin::confinement(gpus, [&](const char*) { return text; }));
  for (const int device : plugin::read_as_cuda(text, gpus).visible)
    require(device >= 0 && device < std::ssize(gpus));
  plugin::spell_list(granted, text, gpus);
}

void fuzz_fatbins(const std::string& bytes) {
  plugin::GpuCode code;
  try {
    code = plugin::parse_gpu_code(bytes);
  } catch (const std::runtime_error&) {
    return;
  }
  fit_of(code, 90, 12040);
  spell_targets(code);
}

void fuzz_agent_messages(const std::string& text) {
  Simulation<hang::HangDetector> hangs({{"policy.hang-timeout", "1"}, {"launcher.name", "none"}});
  rendezvous::Meetings meetings;
  JobState state{.spec = {{"job"}}};
  std::array<Event, 2> senders{};
  int count = 0;
  for (const auto& line : split(text, '\n')) {
    const int sender = ++count % 2;
    const auto record = read_agent_line(line, senders.at(static_cast<std::size_t>(sender)));
    if (!record) continue;
    state.apply(observation_of(*record));
    if (const auto hold = read_hold(*record)) spell_restart(hold->spec);
    const int rank = record->rank.value_or(-1);
    meetings.on_record({GPURUN_EVENT_PROCESS, 0, record->text, -1, rank, decltype(hangs)::first_pid + sender,
                        record->host, record->fields});
    hangs.record(record->text, sender, rank, record->fields);
    hangs.run_for(1);
  }
  for (auto& [pid, call] : meetings.calls) call.waited = 100;
  rendezvous::find_conflicts(meetings, [](int /*parent*/) { return 2; });
}

void fuzz_member_messages(const std::string& text) {
  const JobSpec job{{"job"}};
  const auto hear = [&](const Message& message) {
    if (!message.cause) return;
    for (const Correction& correction : localise_corrections(*message.cause, {job})) {
      for (const auto& [name, value] : correction.env)
        require(name.starts_with("MASTER_") || name == "GLOO_SOCKET_IFNAME");
    }
  };
  Coordinator coordinator(
      {.size = 2}, "coordinator", 10, 0,
      {[](int /*connection*/, const Message& /*message*/) {}, hear, [](const auto& /*note*/) {}});
  for (const int member : {0, 1}) coordinator.on_message(member, {.attempt = 1, .member = member}, 0);
  int count = 0;
  for (const auto& line : split(text, '\n')) {
    ++count;
    if (line == "lost") coordinator.on_lost(count % 2, count);
    if (const auto message = decode_message(line)) coordinator.on_message(count % 2, *message, count);
    coordinator.on_time(count);
  }
}

void fuzz_reports(const std::string& text) {
  const RunRecord run = parse_report(text, "it");
  require(!contains(html_report(run), "<script"));
  parse_report(json_report(run), "its copy");
}

}  // namespace
}  // namespace gpurun

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace gpurun;
  static const auto target = std::map<std::string, void (*)(const std::string&)>{
      {"lines", fuzz_lines},
      {"command-lines", fuzz_command_lines},
      {"device-lists", fuzz_device_lists},
      {"fatbins", fuzz_fatbins},
      {"agent-messages", fuzz_agent_messages},
      {"member-messages", fuzz_member_messages},
      {"reports", fuzz_reports}}.at(environment_value("FUZZ_TARGET"));
  try {
    target({reinterpret_cast<const char*>(data), size});
  } catch (const UserError&) {
    return 0;  // A refusal is the right answer to most inputs.
  }
  return 0;
}
