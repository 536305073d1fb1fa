// CUDA_VISIBLE_DEVICES: how CUDA reads a list, what its author meant, and what may be changed in it.
// A device is an index into `Inventory::gpus`.
#pragma once

#include <algorithm>
#include <cctype>
#include <gpurun/gpus.hpp>
#include <numeric>

namespace gpurun::plugin {

using Devices = std::vector<int>;
/// Nothing for an unset variable.
using DeviceList = std::optional<std::string>;

struct ListReading {
  /// By logical number.
  Devices visible;
  /// Why CUDA shows less than the list names; empty if it doesn't, or that is on purpose.
  std::string flaw;
};

namespace detail {

inline bool starts(const std::string& text, const char* prefix) { return text.rfind(prefix, 0) == 0; }

inline std::optional<int> device_with_uuid(const std::string& prefix, const std::vector<Gpu>& gpus) {
  const auto has_prefix = [&](const Gpu& gpu) { return starts(gpu.uuid, prefix.c_str()); };
  if (std::count_if(gpus.begin(), gpus.end(), has_prefix) != 1) return std::nullopt;
  return static_cast<int>(std::find_if(gpus.begin(), gpus.end(), has_prefix) - gpus.begin());
}

/// Like strtol, it skips blanks and stops at the first other character: `1gpu2` is 1.
inline std::optional<long> leading_number(const std::string& entry) {
  char* end = nullptr;
  const long number = std::strtol(entry.c_str(), &end, 10);
  return end == entry.c_str() ? std::nullopt : std::optional(number);
}

inline bool has(const Devices& devices, int device) {
  return std::find(devices.begin(), devices.end(), device) != devices.end();
}

}  // namespace detail

/// The entries that a person reads in the list, up to a `-1`, which ends it on purpose.
inline Strings intended_entries(std::string list) {
  for (const std::string noise : {"cuda:", "\u201C", "\u201D", "\u2018", "\u2019", "\uFF0C"}) {
    for (auto at = list.find(noise); at != std::string::npos; at = list.find(noise))
      list.replace(at, noise.size(), ",");
  }
  std::replace_if(
      list.begin(), list.end(),
      [](char c) { return std::string("\"'[](){}; \t\r").find(c) != std::string::npos; }, ',');
  Strings entries;
  for (const auto& entry : split_at(list, ',')) {
    if (detail::starts(entry, "-")) break;
    if (!entry.empty()) entries.push_back(entry);
  }
  return entries;
}

inline ListReading read_as_cuda(const DeviceList& list, const std::vector<Gpu>& gpus) {
  ListReading reading;
  if (!list) {
    reading.visible.resize(gpus.size());
    std::iota(reading.visible.begin(), reading.visible.end(), 0);
    return reading;
  }
  const bool by_uuid = detail::starts(*list, "GPU-") || detail::starts(*list, "MIG-");
  for (const auto& entry : split_at(*list, ',')) {
    const auto number = by_uuid ? std::nullopt : detail::leading_number(entry);
    if (number && *number < 0) return reading;
    const auto device = by_uuid && entry.size() > 4 ? detail::device_with_uuid(entry, gpus)
                        : number && *number < static_cast<long>(gpus.size())
                            ? std::optional(static_cast<int>(*number))
                            : std::nullopt;
    if (!device) {
      if (intended_entries(*list).size() <= reading.visible.size()) return reading;
      reading.flaw = number ? "there is no GPU " + entry + " here, and CUDA cuts the list there"
                            : "CUDA can't read `" + entry + "`, and cuts the list there";
      return reading;
    }
    if (detail::has(reading.visible, *device))
      return {{}, "it names GPU " + entry + " twice, so CUDA shows none"};
    reading.visible.push_back(*device);
    if (!by_uuid && entry.find_first_not_of("0123456789+ \t\r") != std::string::npos)
      reading.flaw = "CUDA reads `" + entry + "` as " + std::to_string(*device);
  }
  if (reading.flaw.empty() && intended_entries(*list).size() > reading.visible.size())
    reading.flaw = "only commas separate entries";
  return reading;
}

/// The devices that the caller's own list names, within what the driver shows. No remap leaves them.
///
/// `host_numbers` is the proof of confinement, if there is one: the host's numbers of exactly the GPUs
/// that the driver shows here, in the same order. A list of those numbers then names them.
inline Devices granted_devices(const DeviceList& list, const std::vector<Gpu>& gpus,
                               const Devices& host_numbers = {}) {
  if (!list) return read_as_cuda(list, gpus).visible;
  const Strings entries = intended_entries(*list);
  const auto number_of = [](const std::string& entry) {
    return std::isdigit(entry[0]) != 0 ? detail::leading_number(entry).value_or(-1) : -1;
  };
  const bool in_host_numbers =
      host_numbers.size() == gpus.size() &&
      std::all_of(entries.begin(), entries.end(),
                  [&](const auto& entry) {
                    return detail::has(host_numbers, static_cast<int>(std::min(number_of(entry), 1L << 30)));
                  }) &&
      std::any_of(entries.begin(), entries.end(),
                  [&](const auto& entry) { return number_of(entry) >= static_cast<long>(gpus.size()); });
  Devices granted;
  for (const auto& entry : entries) {
    long device = entry.size() > 4 && detail::starts(entry, "GPU-")
                      ? detail::device_with_uuid(entry, gpus).value_or(-1)
                      : number_of(entry);
    if (in_host_numbers)
      device = std::find(host_numbers.begin(), host_numbers.end(), device) - host_numbers.begin();
    if (device >= 0 && device < static_cast<long>(gpus.size()) &&
        !detail::has(granted, static_cast<int>(device)))
      granted.push_back(static_cast<int>(device));
  }
  return granted;
}

/// The host's numbers for the GPUs shown here, if the scheduler or the container runtime gave the job exactly
/// those. `variable` looks a variable up.
template <typename Lookup>
Devices allotment(const std::vector<Gpu>& gpus, const Lookup& variable) {
  for (const char* name : {"SLURM_STEP_GPUS", "SLURM_JOB_GPUS", "NVIDIA_VISIBLE_DEVICES"}) {
    Devices numbers;
    for (const auto& entry : split_at(variable(name), ',')) numbers.push_back(integer_in(entry, -1));
    std::sort(numbers.begin(), numbers.end());
    if (!numbers.empty() && numbers[0] >= 0 && numbers.size() == gpus.size()) return numbers;
  }
  return {};
}

/// The same, where the device files may also prove that the job is confined to them.
template <typename Lookup>
Devices confinement(const std::vector<Gpu>& gpus, const Lookup& variable) {
  if (Devices numbers = allotment(gpus, variable); !numbers.empty()) return numbers;
  Devices minors;
  for (const Gpu& gpu : gpus) minors.push_back(gpu.minor_number);
  return detail::has(minors, -1) ? Devices() : minors;
}

/// A list that shows exactly `devices`, in the style of the one that it replaces.
inline std::string spell_list(const Devices& devices, const DeviceList& like, const std::vector<Gpu>& gpus) {
  const bool by_uuid = like && like->find("GPU-") != std::string::npos;
  Strings entries;
  for (const int device : devices)
    entries.push_back(by_uuid ? gpus.at(static_cast<std::size_t>(device)).uuid : std::to_string(device));
  return joined(entries, ",");
}

/// With MIG or MPS, or without CUDA's own order, numbers don't mean what they seem to: only advise.
template <typename Lookup>
bool may_remap(const DeviceList& list, const Inventory& inventory, const Lookup& variable) {
  const bool is_shared = std::any_of(inventory.gpus.begin(), inventory.gpus.end(),
                                     [](const Gpu& gpu) { return gpu.mig || gpu.mps; });
  return inventory.cuda_works && !is_shared && list.value_or("").find("MIG-") == std::string::npos &&
         variable("CUDA_MPS_PIPE_DIRECTORY").empty();
}

}  // namespace gpurun::plugin
