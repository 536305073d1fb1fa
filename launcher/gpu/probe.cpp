#include "gpu/probe.hpp"

#include "base/files.hpp"

namespace gpurun {

std::string probe_gpus(Environment env, const std::function<void()>& while_waiting) {
  constexpr Seconds probe_time_limit = 8;
  env.erase("CUDA_VISIBLE_DEVICES");  // To see what the list could have meant.
  std::string text;
  const HelperProcess::End end = HelperProcess({"probe"}, env).collect(probe_time_limit, text, while_waiting);
  if (end == HelperProcess::End::missing)
    text += "problem=unknown this gpurun was built without its GPU probe\n";
  if (end == HelperProcess::End::crashed) text += "\nproblem=driver.mismatch the driver crashed the probe\n";
  if (end == HelperProcess::End::timed_out)
    text += cat("\nproblem=hardware.gpu the driver did not answer within ", format_duration(probe_time_limit),
                "\n");
  return text;
}

std::optional<std::string> jetson_release() {
  const auto text = read_file("/etc/nv_tegra_release", 200);
  return text ? std::optional(text->substr(0, text->find_first_of(",\n"))) : std::nullopt;
}

}  // namespace gpurun
