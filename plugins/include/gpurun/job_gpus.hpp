// The GPUs as a failed job had them, for plugins that explain a GPU error.
#pragma once

#include <gpurun/device_list.hpp>

namespace gpurun::plugin {

struct JobGpus {
  /// Runs the probe, which may take seconds. `ranks_here` is the number of ranks on this host.
  JobGpus(Host& host, int ranks_here)
      : inventory(Inventory::parse(host.fact("gpu.inventory"))),
        list(host.fact("gpu.list-is-set") == "1" ? DeviceList(host.fact("env.CUDA_VISIBLE_DEVICES"))
                                                 : std::nullopt),
        reading(read_as_cuda(list, inventory.gpus)),
        ranks(std::max(ranks_here, 1)) {
    const auto variable = [&](const std::string& name) { return host.fact("env." + name); };
    granted = granted_devices(list, inventory.gpus, confinement(inventory.gpus, variable));
    can_remap = may_remap(list, inventory, variable);
    has_grant = list || !allotment(inventory.gpus, variable).empty();
  }

  [[nodiscard]] const Gpu& gpu(int device) const {
    return inventory.gpus.at(static_cast<std::size_t>(device));
  }

  /// "GPU 5 (cuda:1, NVIDIA A100)"
  [[nodiscard]] std::string name_of(int device) const {
    const auto logical =
        std::find(reading.visible.begin(), reading.visible.end(), device) - reading.visible.begin();
    return "GPU " + std::to_string(device) + " (cuda:" + std::to_string(logical) +
           (gpu(device).name.empty() ? "" : ", ") + gpu(device).name + ")";
  }

  /// The correction that leaves the job only `devices`; none unless that is safe and stays in the grant.
  [[nodiscard]] std::vector<Correction> remap_to(const Devices& devices, const std::string& id) const {
    const bool within_grant =
        std::all_of(devices.begin(), devices.end(), [&](int device) { return detail::has(granted, device); });
    if (!can_remap || !within_grant || devices.empty() || devices == reading.visible) return {};
    const std::string to = spell_list(devices, list, inventory.gpus);
    const unsigned risk = has_grant ? GPURUN_CLASS_NEUTRAL : GPURUN_CLASS_CHANGES_RESULTS;
    return {{id, risk, list.value_or(""), to, "", {{"CUDA_VISIBLE_DEVICES", to}}}};
  }

  /// Offers the visible GPUs that `is_usable` accepts, if every rank still gets one.
  template <typename Test>
  void offer_other_gpus(Finding& finding, const Test& is_usable) const {
    Devices usable;
    std::copy_if(reading.visible.begin(), reading.visible.end(), std::back_inserter(usable), [&](int device) {
      return is_usable(gpu(device)) && !gpu(device).is_busy() && gpu(device).fault.empty();
    });
    if (static_cast<int>(usable.size()) < ranks) {
      finding.notes.push_back("the job's other GPUs are not enough: " + std::to_string(usable.size()) +
                              " usable, for " + std::to_string(ranks) + (ranks == 1 ? " rank" : " ranks"));
      return;
    }
    finding.corrections = remap_to(usable, "other-gpus");
    if (finding.corrections.empty()) return;
    finding.advice.insert(finding.advice.begin(), "set CUDA_VISIBLE_DEVICES=" + finding.corrections[0].to);
    if (!has_grant)
      finding.notes.emplace_back("CUDA_VISIBLE_DEVICES is not set, so the other GPUs may be someone else's");
  }

  Inventory inventory;
  DeviceList list;
  ListReading reading;
  int ranks;
  Devices granted;
  bool can_remap = false;
  /// False if nobody named the job's GPUs: it then sees other people's too.
  bool has_grant = false;
};

/// Keeps what the agents say that a GPU error needs.
struct GpuWitnesses {
  void on_event(const Event& event) {
    if (is_remote(event.pid)) return;
    if (event.is_record("launch")) ranks_here = event.integer("local_world");
    if (event.is_record("hello")) ranks_here = std::max(ranks_here, event.integer("mpi_local_world"));
    if (event.is_record("spawned")) ranks_here = std::max(ranks_here, event.integer("index") + 1);
    if (event.is_record("exception") && event.field("text").find("ChildFailedError") == std::string::npos &&
        exceptions.size() < 64)
      exceptions.push_back(event);
  }

  /// The record of the process that the cause is about, or an empty one.
  [[nodiscard]] Event exception_of(const Event& cause) const {
    const auto own = std::find_if(exceptions.begin(), exceptions.end(), [&](const Event& record) {
      return record.pid == cause.pid || record.rank == cause.rank;
    });
    return own != exceptions.end() ? *own : exceptions.empty() ? Event() : exceptions[0];
  }

  /// False if the failure may be another host's, which this host's GPUs say nothing about.
  [[nodiscard]] static bool is_local(const Event& cause, Host& host) {
    return host.is_live() && (cause.host.empty() ? host.fact("launcher.may-be-remote").empty()
                                                 : cause.host == host.fact("host"));
  }

  [[nodiscard]] int ranks(Host& host) const {
    return std::max(ranks_here, integer_in(host.fact("launcher.ranks"), 1));
  }

  int ranks_here = 0;
  std::vector<Event> exceptions;
};

}  // namespace gpurun::plugin
