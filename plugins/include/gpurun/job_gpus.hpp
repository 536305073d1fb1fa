// The GPUs as a failed job had them, for plugins that explain a GPU error.
#pragma once

#include <gpurun/device_list.hpp>

namespace gpurun::plugin {

/// What the rank that failed could see.
struct RankView {
  /// As it was started.
  DeviceList list;
  /// The ranks on its host that share these GPUs.
  int ranks = 1;
  /// Its host has other ranks, which see other GPUs.
  bool is_private = false;
  /// Its `inventory` record, if it ran the probe itself.
  std::optional<Event> probed;
};

inline DeviceList own_device_list(Host& host) {
  return host.fact("gpu.list-is-set") == "1" ? DeviceList(host.fact("env.CUDA_VISIBLE_DEVICES"))
                                             : std::nullopt;
}

struct JobGpus {
  /// For a rank with gpurun's own list. `ranks_here` is the number of ranks on this host.
  JobGpus(Host& host, int ranks_here) : JobGpus(host, RankView{own_device_list(host), ranks_here}) {}

  /// Runs the probe, which may take seconds, unless the rank has.
  JobGpus(Host& host, const RankView& view)
      : inventory(Inventory::parse(view.probed ? view.probed->field("text") : host.fact("gpu.inventory"))),
        list(view.list),
        reading(read_as_cuda(list, inventory.gpus)),
        ranks(std::max(view.ranks, 1)),
        is_private(view.is_private),
        is_elsewhere(view.probed && is_remote(view.probed->pid)),
        is_list_ours(list == own_device_list(host)) {
    const auto variable = [&](const std::string& name) {
      return view.probed ? view.probed->field("env." + name) : host.fact("env." + name);
    };
    granted = granted_devices(list, inventory.gpus, confinement(inventory.gpus, variable));
    // Slurm sets the list of a step with GPUs itself.
    can_remap = may_remap(list, inventory, variable) && is_list_ours &&
                !(view.probed && !variable("SLURM_STEP_GPUS").empty());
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
    if (!is_list_ours && list)
      finding.advice.insert(finding.advice.begin(), "give this rank CUDA_VISIBLE_DEVICES=" +
                                                        spell_list(usable, list, inventory.gpus) +
                                                        ", in the script or launcher that sets it");
    if (finding.corrections.empty()) return;
    finding.advice.insert(finding.advice.begin(), "set CUDA_VISIBLE_DEVICES=" + finding.corrections[0].to);
    if (!has_grant)
      finding.notes.emplace_back("CUDA_VISIBLE_DEVICES is not set, so the other GPUs may be someone else's");
  }

  Inventory inventory;
  DeviceList list;
  ListReading reading;
  int ranks;
  bool is_private;
  /// The pids in the inventory are another host's.
  bool is_elsewhere;
  /// False if a script or launcher gave the rank its list, and would do so again over any correction.
  bool is_list_ours;
  Devices granted;
  bool can_remap = false;
  /// False if nobody named the job's GPUs: it then sees other people's too.
  bool has_grant = false;
};

/// Keeps what the agents say that a GPU error needs.
struct GpuWitnesses {
  void on_event(const Event& event) {
    constexpr std::size_t most_failures = 64;
    if (event.kind != GPURUN_EVENT_PROCESS) return;
    const int ranks = event.is_record("launch")    ? event.integer("local_world")
                      : event.is_record("spawned") ? event.integer("index") + 1
                      : event.is_record("hello") && event.field("task_gpus").empty()
                          ? event.integer("mpi_local_world")
                          : 0;
    if (ranks > 0) {
      int& known = is_remote(event.pid) ? ranks_elsewhere_[event.host] : ranks_here;
      known = event.is_record("launch") ? ranks : std::max(known, ranks);
    }
    if (event.is_record("hello")) {
      started_[event.pid] = {
          event.fields.count("devices") > 0 ? DeviceList(event.field("devices")) : std::nullopt, event.host,
          event.integer("parent"), event.rank, !event.field("task_gpus").empty()};
    }
    if (event.is_record("exit")) started_.erase(event.pid);
    if (event.is_record("inventory") && probed_.size() < most_failures) probed_[event.pid] = event;
    if (event.is_record("exception") && event.field("text").find("ChildFailedError") == std::string::npos &&
        exceptions.size() < most_failures)
      exceptions.push_back(event);
  }

  /// The record of the process that the cause is about, or an empty one.
  [[nodiscard]] Event exception_of(const Event& cause) const {
    auto own = std::find_if(exceptions.begin(), exceptions.end(), [&](const Event& record) {
      return record.pid == cause.pid || (record.rank == cause.rank && cause.rank >= 0);
    });
    if (own == exceptions.end())
      own = std::find_if(exceptions.begin(), exceptions.end(), [&](const Event& record) {
        return cause.host.empty() || record.host == cause.host;
      });
    return own == exceptions.end() ? Event() : *own;
  }

  /// False if the failure may be another host's, which this host's GPUs say nothing about.
  [[nodiscard]] static bool is_local(const Event& cause, Host& host) {
    return host.is_live() && (cause.host.empty() ? host.fact("launcher.may-be-remote").empty()
                                                 : cause.host == host.fact("host"));
  }

  [[nodiscard]] int ranks(Host& host) const {
    return std::max(ranks_here, integer_in(host.fact("launcher.ranks"), 1));
  }

  /// Nothing if gpurun can't know the GPUs where the cause arose.
  [[nodiscard]] std::optional<RankView> view_of(const Event& cause, Host& host) const {
    int pid = exception_of(cause).pid;
    for (auto other = started_.begin(); pid < 0 && other != started_.end(); ++other) {
      if (cause.rank >= 0 && other->second.rank == cause.rank) pid = other->first;
    }
    const auto probed = probed_.find(pid);
    if (probed == probed_.end() && (is_remote(pid) || !is_local(cause, host))) return std::nullopt;
    RankView view{own_device_list(host), ranks(host)};
    if (probed != probed_.end()) view.probed = probed->second;
    const auto own = started_.find(pid);
    if (own == started_.end()) return view;
    const Start& start = own->second;
    view.list = start.list;
    const auto elsewhere = ranks_elsewhere_.find(start.host);
    if (is_remote(pid)) view.ranks = elsewhere == ranks_elsewhere_.end() ? 1 : elsewhere->second;
    // A launcher or a wrapper may give each rank a list of its own, and Slurm each task a control group.
    const bool has_own_list = std::any_of(started_.begin(), started_.end(), [&](const auto& other) {
      return other.second.host == start.host && other.second.rank >= 0 && other.second.rank != start.rank &&
             other.second.list != start.list &&
             started_.count(other.second.parent) == started_.count(start.parent);
    });
    const bool is_task = start.has_task_gpus && started_.count(start.parent) == 0;
    view.is_private = has_own_list || is_task;
    if (view.is_private) view.ranks = 1;
    return view;
  }

  int ranks_here = 0;
  std::vector<Event> exceptions;

 private:
  struct Start {
    DeviceList list;
    std::string host;
    int parent = -1;
    int rank = -1;
    bool has_task_gpus = false;
  };

  std::map<int, Start> started_;
  std::map<int, Event> probed_;
  std::map<std::string, int> ranks_elsewhere_;
};

}  // namespace gpurun::plugin
