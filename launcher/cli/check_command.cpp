#include "check/checklist.hpp"
#include "cli/commands.hpp"
#include "process/spawn.hpp"
#include "views/json_report.hpp"
#include "views/message.hpp"

namespace gpurun {

std::string spell_findings(const Checklist& list, int fd) {
  std::string text;
  for (const Finding& finding : list.findings) {
    text += MessageStyle::for_descriptor(fd).finding(
        finding, {.severity = finding.role == Role::hint ? "warning" : "error"});
  }
  return text;
}

int check_command(const Arguments& arguments) {
  const JobSpec job{.command = arguments.words, .env = current_environment()};
  if (!job.command.empty() && !find_program(job.command[0], job.env))
    throw UserError(fmt::format("cannot check {}: command not found", job.command[0]));
  const Checklist list = check_machine(job, arguments.has("nccl"));
  if (arguments.has("json")) {
    print(json_check_report(list.findings, list.is_fit()));
  } else {
    constexpr std::size_t column = 18;
    for (const auto& [subject, text] : list.rows)
      print(fmt::format("{}\n", printable(fmt::format("{}{}", padded(subject + " ", column), text))));
    print(fmt::format("\n{}{}", spell_findings(list, STDOUT_FILENO), list.is_fit() ? "fit\n" : "unfit\n"));
  }
  return list.is_fit() ? 0 : 1;
}

}  // namespace gpurun
