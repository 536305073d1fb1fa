// A header-only C++17 layer over plugin.h, which says what each field means.
#pragma once

#include <gpurun/plugin.h>

#include <cstdlib>
#include <exception>
#include <list>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace gpurun::plugin {

using Strings = std::vector<std::string>;

inline double number_in(const std::string& text, double otherwise) {
  char* end = nullptr;
  const double value = std::strtod(text.c_str(), &end);
  return text.empty() || *end != '\0' ? otherwise : value;
}

inline int integer_in(const std::string& text, int otherwise) {
  constexpr double largest = 2e9;
  const double value = number_in(text, otherwise);
  return value >= -largest && value <= largest ? static_cast<int>(value) : otherwise;
}

/// A process on another host has a number from here up in place of its pid, which no process of this host
/// has.
inline constexpr int first_remote_number = 10'000'000;

inline bool is_remote(int pid) { return pid >= first_remote_number; }

struct Event {
  unsigned kind = GPURUN_EVENT_TICK;
  double time = 0;
  std::string text;
  int watch = -1;
  int rank = -1;
  int pid = -1;
  std::string host;
  std::map<std::string, std::string> fields;

  /// Empty if it is missing.
  [[nodiscard]] std::string field(const std::string& key) const {
    const auto found = fields.find(key);
    return found == fields.end() ? "" : found->second;
  }
  [[nodiscard]] double number(const std::string& key, double otherwise = -1) const {
    return number_in(field(key), otherwise);
  }
  [[nodiscard]] int integer(const std::string& key) const { return integer_in(field(key), -1); }
  [[nodiscard]] bool is_record(const char* name) const {
    return kind == GPURUN_EVENT_PROCESS && text == name;
  }
};

/// Whether an address means a different machine on each host that uses it.
inline bool is_loopback(const std::string& address) {
  return address.rfind("localhost", 0) == 0 || address.rfind("127.", 0) == 0 || address == "::1" ||
         address == "0.0.0.0" || address == "::";
}

struct Correction {
  std::string id;
  unsigned risk = GPURUN_CLASS_NEUTRAL;
  std::string from;
  std::string to;
  std::string description;
  std::map<std::string, std::optional<std::string>> env;
};

struct Finding {
  unsigned kind = GPURUN_FINDING_ERROR;
  std::string cause;
  std::string summary;
  int rank = -1;
  std::string host;
  std::string frame;
  Strings evidence;
  Strings notes;
  Strings details;
  Strings advice;
  std::vector<Correction> corrections;
  std::vector<int> pids;
};

/// What a detector can ask of gpurun. A test can supply one of its own, with simulated time.
class Host {
 public:
  virtual ~Host() = default;
  virtual int watch(const std::string& pattern) = 0;
  /// Empty if unknown.
  virtual std::string fact(const std::string& key) = 0;
  virtual void emit(const Finding& finding) = 0;
  virtual void wake_after(double seconds) = 0;
  virtual void request(const std::string& name, const std::string& argument) = 0;

  /// False for a saved log, which may come from any machine.
  bool is_live() { return fact("live") == "1"; }
};

/// Adds up the time between ticks, leaving out what was spent suspended.
class Stopwatch {
 public:
  /// The running time since the last call. A gap far over the expected `interval` was a suspension.
  double lap(double now, double interval) {
    const double gap = now - std::exchange(last_, now);
    return gap > 2 * interval + 1 ? interval : gap;
  }

 private:
  double last_ = 0;
};

namespace detail {

class AbiHost final : public Host {
 public:
  explicit AbiHost(const gpurun_host_v1* abi) : abi_(abi) {}

  int watch(const std::string& pattern) override { return abi_->watch(abi_->context, pattern.c_str()); }
  void wake_after(double seconds) override { abi_->wake_after(abi_->context, seconds); }
  void request(const std::string& name, const std::string& argument) override {
    abi_->request(abi_->context, name.c_str(), argument.c_str());
  }
  std::string fact(const std::string& key) override {
    const char* const value = abi_->fact(abi_->context, key.c_str());
    return value == nullptr ? "" : value;
  }

  void emit(const Finding& finding) override {
    std::list<std::vector<const char*>> arrays;
    const auto array = [&](const Strings& strings) {
      auto& pointers = arrays.emplace_back();
      for (const auto& text : strings) pointers.push_back(text.c_str());
      pointers.push_back(nullptr);
      return pointers.data();
    };
    std::list<std::vector<gpurun_pair_v1>> environments;
    std::list<gpurun_correction_v1> corrections;
    std::vector<const gpurun_correction_v1*> correction_array;
    for (const Correction& correction : finding.corrections) {
      auto& env = environments.emplace_back();
      for (const auto& [name, value] : correction.env)
        env.push_back({name.c_str(), value ? value->c_str() : nullptr});
      env.push_back({nullptr, nullptr});
      corrections.push_back({sizeof(gpurun_correction_v1), correction.risk, correction.id.c_str(),
                             correction.from.c_str(), correction.to.c_str(), correction.description.c_str(),
                             env.data()});
      correction_array.push_back(&corrections.back());
    }
    correction_array.push_back(nullptr);
    std::vector<int32_t> pids(finding.pids.begin(), finding.pids.end());
    pids.push_back(0);
    const gpurun_finding_v1 flat{sizeof(gpurun_finding_v1),
                                 finding.kind,
                                 finding.cause.c_str(),
                                 finding.summary.c_str(),
                                 finding.rank,
                                 finding.host.c_str(),
                                 finding.frame.c_str(),
                                 array(finding.evidence),
                                 array(finding.notes),
                                 array(finding.details),
                                 array(finding.advice),
                                 correction_array.data(),
                                 pids.data()};
    abi_->emit(abi_->context, &flat);
  }

 private:
  const gpurun_host_v1* abi_;
};

template <typename Detector>
struct Instance {
  explicit Instance(const gpurun_host_v1* abi) : host(abi), detector(host) {}

  static void* create(const gpurun_host_v1* abi) noexcept {
    try {
      return new Instance(abi);
    } catch (const std::exception& error) {
      abi->request(abi->context, "refuse", error.what());
      return nullptr;
    }
  }

  static int on_event(void* self, const gpurun_event_v1* flat) noexcept {
    auto* const instance = static_cast<Instance*>(self);
    try {
      Event event{flat->kind, flat->time, flat->text, flat->watch, flat->rank, flat->pid, flat->host, {}};
      for (const auto* pair = flat->fields; pair != nullptr && pair->key != nullptr; ++pair) {
        event.fields.emplace(pair->key, pair->value);
      }
      instance->detector.on_event(event);
      return 0;
    } catch (const std::exception& error) {
      instance->host.request("refuse", error.what());
      return 1;
    }
  }

  static void destroy(void* self) noexcept { delete static_cast<Instance*>(self); }

  AbiHost host;
  Detector detector;
};

}  // namespace detail

/// The table for a class with a constructor from `Host&` and `void on_event(const Event&)`.
template <typename Detector>
constexpr gpurun_detector_v1 table_for(const char* name, const char* const* causes = nullptr,
                                       const char* const* corrections = nullptr) {
  using Instance = detail::Instance<Detector>;
  return {GPURUN_ABI_VERSION, sizeof(gpurun_detector_v1), name, causes, corrections, Instance::create,
          Instance::on_event, Instance::destroy};
}

}  // namespace gpurun::plugin
