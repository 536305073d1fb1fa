#include "detect/plugin_host.hpp"

#include <dlfcn.h>
#include <fcntl.h>
#include <gpurun/plugin.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#include <array>
#include <csignal>
#include <cstddef>

#include "base/descriptor.hpp"
#include "base/files.hpp"
#include "base/line_buffer.hpp"
#include "detect/machine_facts.hpp"
#include "detect/plugin_protocol.hpp"
#include "gpu/torch_install.hpp"
#include "process/spawn.hpp"
#include "text/pattern.hpp"

namespace gpurun {
namespace {

using Message = HostMessage::Kind;

/// The fields from `pids` on are optional.
constexpr std::size_t smallest_finding = offsetof(gpurun_finding_v1, pids);

std::string text_of(const char* text) { return text == nullptr ? "" : text; }

Strings strings_of(const char* const* array) {
  Strings strings;
  for (; array != nullptr && *array != nullptr; ++array) strings.emplace_back(*array);
  return strings;
}

Correction correction_of(const gpurun_correction_v1& flat) {
  Correction correction{
      .id = text_of(flat.id),
      .risk = static_cast<CorrectionClass>(std::min<std::uint32_t>(flat.risk, GPURUN_CLASS_CHANGES_RESULTS)),
      .from = text_of(flat.from),
      .to = text_of(flat.to),
      .description = text_of(flat.description)};
  for (const auto* pair = flat.env; pair != nullptr && pair->key != nullptr; ++pair) {
    correction.env[pair->key] =
        pair->value == nullptr ? std::nullopt : std::optional<std::string>(pair->value);
  }
  return correction;
}

Finding finding_of(const gpurun_finding_v1& flat) {
  Finding finding{.cause = text_of(flat.cause),
                  .summary = text_of(flat.summary),
                  .rank = flat.rank < 0 ? std::nullopt : std::optional(flat.rank),
                  .host = text_of(flat.host),
                  .frame = text_of(flat.frame),
                  .notes = strings_of(flat.notes),
                  .details = strings_of(flat.details),
                  .advice = strings_of(flat.advice)};
  if (flat.kind == GPURUN_FINDING_NOTICE) finding.urgency = Urgency::notice;
  if (flat.kind == GPURUN_FINDING_OVERDUE) finding.urgency = Urgency::overdue;
  if (flat.kind == GPURUN_FINDING_PROOF) finding.urgency = Urgency::proof;
  if (flat.kind != GPURUN_FINDING_ERROR && finding.urgency <= Urgency::notice) finding.role = Role::hint;
  for (auto& text : strings_of(flat.evidence)) finding.evidence.push_back({.text = std::move(text)});
  for (const auto* const* item = flat.corrections; item != nullptr && *item != nullptr; ++item) {
    finding.corrections.push_back(correction_of(**item));
  }
  if (flat.size >= offsetof(gpurun_finding_v1, pids) + sizeof flat.pids) {
    for (const auto* pid = flat.pids; pid != nullptr && *pid > 0; ++pid) finding.pids.push_back(*pid);
  }
  return finding;
}

class PluginHost {
 public:
  explicit PluginHost(Descriptor link) : link_(std::move(link)) {}

  /// Returns why the plugin is of no use, or nothing once gpurun has closed the link.
  std::optional<std::string> serve(const std::string& path) {
    const auto start = next_event();
    if (!start) return std::nullopt;
    facts_ = start->fields;
    void* const library = dlopen((contains(path, "/") ? path : "./" + path).c_str(), RTLD_NOW | RTLD_LOCAL);
    if (library == nullptr) return fmt::format("can't be loaded ({})", text_of(dlerror()));
    const auto* const table =
        static_cast<const gpurun_detector_v1*>(dlsym(library, "gpurun_detector_plugin"));
    if (table == nullptr) return "does not export gpurun_detector_plugin";
    if (table->abi_version != GPURUN_ABI_VERSION) {
      return fmt::format("has ABI version {}, but this gpurun has version {}", table->abi_version,
                         int{GPURUN_ABI_VERSION});
    }
    if (table->size < sizeof *table || table->name == nullptr || table->create == nullptr ||
        table->on_event == nullptr || table->destroy == nullptr) {
      return "has an incomplete table";
    }
    send({Message::described,
          {table->name, join(strings_of(table->causes), ","), join(strings_of(table->corrections), ",")}});

    const gpurun_host_v1 services = make_services();
    void* const self = table->create(&services);
    if (self == nullptr) return "refused to start" + refusal_;
    send({Message::done});
    while (const auto event = next_event()) {
      if (deliver(*table, self, *event) != 0) return "reported an error" + refusal_;
      send({Message::done});
    }
    table->destroy(self);
    return std::nullopt;
  }

  void send(const HostMessage& message) { write_all(link_.get(), encode(message)); }

 private:
  static PluginHost& self(void* context) { return *static_cast<PluginHost*>(context); }

  gpurun_host_v1 make_services() {
    return {.size = sizeof(gpurun_host_v1),
            .context = this,
            .watch = [](void* context, const char* pattern) { return self(context).watch(text_of(pattern)); },
            .fact = [](void* context, const char* key) { return self(context).fact(text_of(key)); },
            .emit =
                [](void* context, const gpurun_finding_v1* finding) {
                  if (finding != nullptr && finding->size >= smallest_finding && finding->cause != nullptr) {
                    self(context).send({Message::finding, {}, finding_of(*finding)});
                  }
                },
            .wake_after =
                [](void* context, double seconds) {
                  self(context).send({Message::wake, {std::to_string(seconds)}});
                },
            .request = [](void* context, const char* name,
                          const char* argument) { self(context).request(text_of(name), text_of(argument)); }};
  }

  std::int32_t watch(const std::string& pattern) {
    if (!Pattern(pattern).error().empty()) return -1;
    send({Message::watch, {pattern}});
    return watches_++;
  }

  const char* fact(const std::string& key) {
    if (!facts_.contains(key) && facts_.contains("live")) {
      if (auto value = machine_fact(key, [this] { send({Message::busy}); })) facts_[key] = std::move(*value);
    }
    if (key == "launcher.files" && facts_.contains("launcher.command") && !facts_.contains(key)) {
      facts_[key] =
          join(files_in_command({split(facts_["launcher.command"], '\n'), current_environment()}), "\n");
    }
    const auto found = facts_.find(key);
    return found == facts_.end() ? nullptr : found->second.c_str();
  }

  void request(const std::string& name, const std::string& argument) {
    if (name == "refuse") refusal_ = fmt::format(" ({})", argument);
    if (name != "refuse") send({Message::request, {name, argument}});
  }

  static int deliver(const gpurun_detector_v1& table, void* detector, const Event& event) {
    std::vector<gpurun_pair_v1> fields;
    for (const auto& [key, value] : event.fields) fields.push_back({key.c_str(), value.c_str()});
    fields.push_back({nullptr, nullptr});
    const gpurun_event_v1 flat{sizeof flat,
                               static_cast<std::uint32_t>(event.kind),
                               event.time,
                               event.text.c_str(),
                               event.watch,
                               event.rank.value_or(-1),
                               event.pid.value_or(-1),
                               event.host.c_str(),
                               fields.data()};
    return table.on_event(detector, &flat);
  }

  std::optional<Event> next_event() {
    for (bool is_open = true; is_open;
         is_open = wait_readable(link_.get(), -1) && received_.read_from(link_.get())) {
      if (const auto line = received_.next()) return decode_event(*line);
    }
    return std::nullopt;
  }

  Descriptor link_;
  LineBuffer received_;
  Fields facts_;
  std::int32_t watches_ = 0;
  std::string refusal_;
};

}  // namespace

int run_plugin_host(const std::string& plugin_path) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  prctl(PR_SET_NAME, "job-plugin");
  const rlimit no_core{};
  setrlimit(RLIMIT_CORE, &no_core);
  PluginHost host(Descriptor(fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1)));
  // What a plugin prints must not mix with the job's output.
  const Descriptor nowhere(open("/dev/null", O_RDWR));
  for (const int fd : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) dup2(nowhere.get(), fd);
  const auto failure = host.serve(plugin_path);
  if (failure) host.send({Message::failed, {*failure}});
  _exit(failure ? 1 : 0);  // Not through a plugin's destructors, which may wait for its threads.
}

}  // namespace gpurun
