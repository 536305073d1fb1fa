#include "gpu/probe.hpp"

#include <set>

#include "base/files.hpp"

namespace gpurun {
namespace {

using End = HelperProcess::End;

/// Without persistence mode a GPU takes up to 3 s to start, and one call of the driver may start them all.
Seconds probe_patience(std::string_view text_so_far) {
  std::set<std::string> named;
  for (auto& line : split(text_so_far, '\n')) {
    if (line.starts_with("gpu=")) named.insert(std::move(line));
  }
  // The kernel lists them without starting any.
  const std::size_t gpus = std::max(list_folder("/proc/driver/nvidia/gpus").size(), named.size());
  return 5 + 3 * std::max(1.0, static_cast<double>(gpus));
}

}  // namespace

Probe run_probe(Environment env, Seconds longest, const std::function<void()>& while_waiting) {
  constexpr Seconds slice = 0.25;
  env.erase("CUDA_VISIBLE_DEVICES");  // To see what the list could have meant.
  HelperProcess process({"probe"}, env);
  Probe probe;
  const Seconds started = monotonic_now();
  Seconds heard = started;
  Seconds patience = probe_patience("");
  do {
    const std::size_t known = probe.text.size();
    probe.end = process.collect(slice, probe.text, while_waiting);
    if (probe.end == End::timed_out && probe.text.size() > known) {
      heard = monotonic_now();
      patience = probe_patience(probe.text);
    }
  } while (probe.end == End::timed_out && monotonic_now() < std::min(heard + patience, started + longest));

  if (probe.end == End::missing) probe.trouble = "unknown this gpurun was built without its GPU probe";
  if (probe.end == End::crashed) probe.trouble = "driver.mismatch the driver crashed the probe";
  if (probe.end == End::timed_out) {
    probe.trouble = "hardware.gpu the driver did not answer within " +
                    format_duration(heard + patience < started + longest ? patience : longest);
  }
  return probe;
}

std::string Probe::with_trouble() const {
  return trouble.empty() ? text : fmt::format("{}\nproblem={}\n", text, trouble);
}

std::string probe_gpus(Environment env, const std::function<void()>& while_waiting) {
  return run_probe(std::move(env), longest_probe, while_waiting).with_trouble();
}

std::optional<std::string> jetson_release() {
  const auto text = read_file("/etc/nv_tegra_release", 200);
  return text ? std::optional(text->substr(0, text->find_first_of(",\n"))) : std::nullopt;
}

}  // namespace gpurun
