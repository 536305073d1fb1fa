#include <filesystem>

#include "base/descriptor.hpp"
#include "base/files.hpp"
#include "cli/commands.hpp"
#include "config/hook_command.hpp"
#include "history/saving.hpp"
#include "process/spawn.hpp"
#include "run/run_loop.hpp"

namespace gpurun {
namespace {

/// Better to hear of it now than after a week of training.
void check_output_path(const Policy& policy, const std::string& key, const std::string& path) {
  if (path.empty()) return;
  std::error_code unknown;
  const std::filesystem::path folder = std::filesystem::path(path).parent_path();
  const bool is_folder = std::filesystem::is_directory(path, unknown);
  if (is_folder || (!folder.empty() && !std::filesystem::is_directory(folder, unknown))) {
    throw UserError(fmt::format("cannot write the {} to {}{}", key, path,
                                is_folder ? ": it is a folder" : ": its folder does not exist"),
                    {}, policy.origins.at(key));
  }
}

bool passes_check(const Policy& policy, const Strings& command) {
  Checklist list = check_machine({command, current_environment()}, false);
  if (list.is_fit()) return true;
  std::erase_if(list.findings, [](const Finding& finding) { return finding.role == Role::hint; });
  const std::string action =
      policy.observe ? "would not start the job, but the policy only observes" : "the job was not started";
  write_all(STDERR_FILENO, fmt::format("{}  action: {}\n", spell_findings(list, STDERR_FILENO), action));
  if (policy.observe) return true;
  const JobSpec job{command, current_environment()};
  RunRecord run = open_record(policy, job, std::nullopt);
  run.exit_code = exit_status::ended_by_gpurun;
  run.outcome = Outcome::killed;
  run.attempts.push_back({.number = static_cast<int>(run.attempts.size()) + 1,
                          .exit_code = run.exit_code,
                          .diagnosis = {list.findings[0], {list.findings.begin() + 1, list.findings.end()}},
                          .action = action,
                          .started = wall_clock_now()});
  for (const auto& warning : save_record(policy, job, run)) warn(warning);
  return false;
}

}  // namespace

int run_command(const Arguments& arguments) {
  if (arguments.words.empty())
    throw UserError("no command to run", "write `gpurun -- torchrun train.py`; see `gpurun --help`");
  std::optional<Configuration> configuration;
  try {
    configuration = Configuration::from(arguments);
    const Policy& policy = configuration->policy;
    check_output_path(policy, "report", policy.report);
    check_output_path(policy, "metrics", policy.metrics);
    // The job is worth more than its notices, and the command may exist by the time it is needed.
    if (const std::string problem = policy.notify ? hook_problem(read_hook_command(*policy.notify)) : "";
        !problem.empty())
      warn("the --notify command can't run here: " + problem);
  } catch (UserError& error) {
    error.help += fmt::format("{}the job was not started", error.help.empty() ? "" : "; ");
    throw;
  }
  if (configuration->policy.check && !passes_check(configuration->policy, arguments.words))
    return exit_status::ended_by_gpurun;
  return run_job(configuration->policy, configuration->catalog, arguments.words, arguments.options);
}

}  // namespace gpurun
