#include <gpurun/fatbin.hpp>

#include "cli/commands.hpp"
#include "views/json_report.hpp"

namespace gpurun {
namespace {

/// sm_90, sm_90a, 90 or 9.0
int read_architecture(const std::string& text) {
  std::string digits = replace_all(replace_all(replace_all(to_lower(text), "sm", ""), "_", ""), ".", "");
  if (digits.ends_with('a') || digits.ends_with('f')) digits.pop_back();
  const int sm = to_int(digits).value_or(0);
  if (sm < 10 || sm > 999)
    throw UserError(fmt::format("`{}` is not a GPU architecture", text), "write it like sm_80");
  return sm;
}

}  // namespace

int arch_command(const Arguments& arguments) {
  if (arguments.words.empty()) throw UserError("no file to read", "write `gpurun arch LIBRARY`");
  const int sm = arguments.values.contains("gpu") ? read_architecture(arguments.values.at("gpu")) : 0;
  std::vector<FileTargets> files;
  bool all_run = true;
  for (const auto& path : arguments.words) {
    plugin::GpuCode code;
    try {
      code = plugin::read_gpu_code(path);
    } catch (const std::runtime_error& error) {
      throw UserError(fmt::format("{} {}", path, error.what()));
    }
    const plugin::Fit fit = plugin::fit_of(code, sm);
    FileTargets& file = files.emplace_back(
        FileTargets{path, target_names(code.sass, "sm_"), target_names(code.ptx, "compute_")});
    if (sm != 0) file.runs = code.empty() || runs(fit);
    all_run = all_run && file.runs.value_or(true);
    if (arguments.has("json")) continue;
    const std::string verdict = fit == plugin::Fit::native ? "runs"
                                : runs(fit)                ? "runs, once the driver has compiled its PTX,"
                                                           : "can't run";
    print(printable(fmt::format("{}: {}{}", path, code.empty() ? "no GPU code" : spell_targets(code),
                                sm == 0 || code.empty() ? "" : fmt::format("; {} on sm_{}", verdict, sm))) +
          "\n");
  }
  if (arguments.has("json")) print(json_report(files));
  return all_run ? 0 : 1;
}

}  // namespace gpurun
