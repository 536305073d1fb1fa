#include <poll.h>
#include <sys/wait.h>

#include <csignal>

#include "base/descriptor.hpp"
#include "base/locations.hpp"
#include "cli/commands.hpp"
#include "config/trust.hpp"
#include "slurm/node_check.hpp"
#include "slurm/task_prolog.hpp"

namespace gpurun {
namespace {

/// Below the minute that Slurm gives a HealthCheckProgram.
constexpr Seconds hook_deadline = 50;
/// No crash and no error of ours ends in it.
constexpr int node_is_faulty = 42;

/// No variable, home or working directory has a say: any of them may be a user's.
Policy site_policy(const Arguments& arguments) {
  PolicySources sources{.flags = arguments.settings};
  if (const std::string file = policy_file_in(fmt::format("{}/", site_folder), sources.warnings);
      !file.empty())
    sources.files = {file};
  sources.is_privileged = true;
  return load_policy(sources);
}

int run_slurm_hook(const std::string& hook, const Arguments& arguments) {
  try {
    if (hook != "task-prolog")
      return check_node(site_policy(arguments), current_environment()) ? node_is_faulty : 0;
    PolicySources sources = discover_policy_sources();
    sources.flags = arguments.settings;
    print(task_prolog_lines(load_policy(sources), {.env = current_environment()}));
  } catch (const std::exception& error) {
    excuse_slurm_hook(hook, error);
  }
  return 0;
}

}  // namespace

void excuse_slurm_hook(const std::string& hook, const std::exception& error) {
  const auto* const mistake = dynamic_cast<const UserError*>(&error);
  const std::string place =
      mistake == nullptr || mistake->origin.name.empty() ? "" : mistake->origin.to_string() + ": ";
  const std::string text = fmt::format("warning: the {} checked nothing: {}{}", hook, place, error.what());
  if (hook == "task-prolog") {
    write_all(STDOUT_FILENO, fmt::format("print gpurun: {}\n", printable(text)));
  } else {
    log_for_admin(text);
  }
}

int slurm_command(const Arguments& arguments) {
  if (arguments.words.size() != 1)
    throw UserError("`gpurun slurm` takes one hook",
                    "write `gpurun slurm prolog`, `task-prolog` or `epilog`");
  const std::string hook =
      YamlValue::word(arguments.words[0], "").choice("hook", {"prolog", "task-prolog", "epilog"});
  // Slurm would drain the node, or cancel the task, for our own crash or hang.
  const pid_t child = fork();
  if (child == 0) _exit(run_slurm_hook(hook, arguments));
  int status = 0;
  const Seconds deadline = monotonic_now() + hook_deadline;
  while (child > 0 && waitpid(child, &status, WNOHANG) == 0) {
    if (monotonic_now() > deadline) {
      kill(child, SIGKILL);
      throw UserError("it took too long");
    }
    poll(nullptr, 0, 2);
  }
  if (child < 0 || WIFSIGNALED(status)) throw UserError("its process failed");
  return WEXITSTATUS(status) == node_is_faulty ? 1 : 0;
}

}  // namespace gpurun
