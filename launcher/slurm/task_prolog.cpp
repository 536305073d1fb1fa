#include "slurm/task_prolog.hpp"

#include <net/if.h>

#include <gpurun/device_list.hpp>

#include "gpu/probe.hpp"
#include "launchers/launch.hpp"
#include "sources/xid_watch.hpp"

namespace gpurun {
namespace {

class TaskProlog {
 public:
  TaskProlog(const Policy& policy, const JobSpec& task)
      : policy_(policy), task_(task), speaks_(to_int(task.variable("SLURM_LOCALID")).value_or(0) == 0) {}

  void check_gpus() {
    const plugin::DeviceList list = task_.env.contains("CUDA_VISIBLE_DEVICES")
                                        ? plugin::DeviceList(task_.variable("CUDA_VISIBLE_DEVICES"))
                                        : std::nullopt;
    // Starting CUDA takes a second, which a task with a list as Slurm writes it need not pay.
    if (!XidWatch::is_possible(task_.env) || (!speaks_ && (!list || counts_from_zero(*list)))) return;
    const Probe probe = run_probe(task_.env, longest_probe_in_hook);
    const auto inventory = plugin::Inventory::parse(probe.with_trouble());
    if (inventory.problem_cause == "hardware.gpu" || inventory.problem_cause == "driver.mismatch")
      warn(inventory.problem_cause, inventory.problem);
    // Against a part of the GPUs, a good list would look bad.
    if (inventory.gpus.empty() || !probe.trouble.empty()) return;
    const auto variable = [&](const std::string& name) { return task_.variable(name); };
    const auto reading = plugin::read_as_cuda(list, inventory.gpus);
    const auto meant =
        plugin::granted_devices(list, inventory.gpus, plugin::confinement(inventory.gpus, variable));
    for (const int device : meant) {
      const std::string& fault = inventory.gpus.at(static_cast<std::size_t>(device)).fault;
      if (!fault.empty()) warn("hardware.gpu", fmt::format("GPU {} is faulty: {}", device, fault));
    }
    if (reading.flaw.empty() || list.value_or("").starts_with("MIG-")) return;
    const std::string flaw = fmt::format("CUDA_VISIBLE_DEVICES={}: {}", list.value_or(""), reading.flaw);
    // A task that sees some GPUs may work as it is, and would compute otherwise with more.
    if (!reading.visible.empty() || meant.empty() || !plugin::may_remap(list, inventory, variable))
      return warn("devices.bad-list", flaw);
    correct("devices.bad-list", flaw, "CUDA_VISIBLE_DEVICES",
            plugin::spell_list(meant, list, inventory.gpus));
  }

  void check_interface() {
    const Strings names = split(task_.variable("GLOO_SOCKET_IFNAME"), ',');
    if (std::ranges::all_of(names, [](const std::string& name) { return if_nametoindex(name.c_str()) != 0; }))
      return;
    const std::string flaw =
        fmt::format("this node lacks an interface in GLOO_SOCKET_IFNAME={}", join(names, ","));
    if (task_.variable("SLURM_JOB_NUM_NODES") != "1") return warn("rendezvous.bad-address", flaw);
    correct("rendezvous.bad-address", flaw, "GLOO_SOCKET_IFNAME", "lo");
  }

  /// Only on request: some libraries take these variables as a sign that they should form a group.
  void add_rank_variables() {
    const bool is_asked_for = std::ranges::count(policy_.apply, "rank-env", &YamlValue::keyword) > 0;
    if (!is_asked_for || policy_.observe || task_.env.contains("RANK") ||
        !task_.env.contains("SLURM_STEP_NUM_TASKS"))
      return;
    constexpr int first_port = 20'000;
    constexpr int ports = 9'000;
    const long step = to_int(task_.variable("SLURM_JOB_ID")).value_or(0) * 16L +
                      to_int(task_.variable("SLURM_STEP_ID")).value_or(0);
    const Fields wanted{{"RANK", task_.variable("SLURM_PROCID")},
                        {"WORLD_SIZE", task_.variable("SLURM_STEP_NUM_TASKS")},
                        {"LOCAL_RANK", task_.variable("SLURM_LOCALID")},
                        {"MASTER_ADDR", first_host_in(task_.variable("SLURM_STEP_NODELIST"))},
                        {"MASTER_PORT", fmt::to_string(first_port + std::abs(step) % ports)}};
    for (const auto& [name, value] : wanted) {
      if (!task_.env.contains(name)) lines += fmt::format("export {}={}\n", name, printable(value));
    }
  }

  std::string lines;

 private:
  static bool counts_from_zero(const std::string& list) {
    Strings numbers;
    while (numbers.size() < split(list, ',').size()) numbers.push_back(fmt::to_string(numbers.size()));
    return list == join(numbers, ",");
  }

  void warn(const std::string& cause, const std::string& text) {
    if (speaks_)
      lines += printable(fmt::format("print gpurun: warning[{}]: {}: {}", cause,
                                     task_.variable("SLURMD_NODENAME"), text)) +
               "\n";
  }

  void correct(const std::string& cause, const std::string& flaw, const std::string& name,
               const std::string& value) {
    warn(cause, fmt::format("{}{}{}={}; set that to make it permanent", flaw,
                            policy_.observe ? "; would use " : "; using ", name, value));
    if (!policy_.observe) lines += fmt::format("export {}={}\n", name, value);
  }

  const Policy& policy_;
  const JobSpec& task_;
  /// One task on each node does.
  bool speaks_;
};

}  // namespace

std::string task_prolog_lines(const Policy& policy, const JobSpec& task) {
  TaskProlog prolog(policy, task);
  prolog.check_gpus();
  prolog.check_interface();
  prolog.add_rank_variables();
  return prolog.lines;
}

}  // namespace gpurun
