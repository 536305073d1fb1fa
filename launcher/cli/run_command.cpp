#include <filesystem>

#include "cli/commands.hpp"
#include "run/run_loop.hpp"

namespace gpurun {
namespace {

/// Better to hear of it now than after a week of training.
void check_report_path(const Policy& policy) {
  if (policy.report.empty()) return;
  std::error_code unknown;
  const std::filesystem::path folder = std::filesystem::path(policy.report).parent_path();
  const bool is_folder = std::filesystem::is_directory(policy.report, unknown);
  if (is_folder || (!folder.empty() && !std::filesystem::is_directory(folder, unknown))) {
    throw UserError(cat("cannot write the report to ", policy.report,
                        is_folder ? ": it is a folder" : ": its folder does not exist"),
                    {}, policy.origins.at("report"));
  }
}

}  // namespace

int run_command(const Arguments& arguments) {
  if (arguments.words.empty())
    throw UserError("no command to run", "write `gpurun -- torchrun train.py`; see `gpurun --help`");
  std::optional<Configuration> configuration;
  try {
    configuration = Configuration::from(arguments);
    check_report_path(configuration->policy);
  } catch (UserError& error) {
    error.help += cat(error.help.empty() ? "" : "; ", "the job was not started");
    throw;
  }
  return run_job(configuration->policy, configuration->catalog, arguments.words);
}

}  // namespace gpurun
