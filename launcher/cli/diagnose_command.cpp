#include "cli/commands.hpp"
#include "cli/saved_logs.hpp"
#include "diagnosis/diagnose.hpp"
#include "policy/decision.hpp"
#include "views/json_report.hpp"
#include "views/message.hpp"
#include "views/replay.hpp"

namespace gpurun {

int diagnose_command(const Arguments& arguments) {
  if (arguments.words.empty())
    throw UserError("no log to read", "name files or folders, or `-` for standard input");
  if (arguments.has("replay") && arguments.has("json")) throw UserError("choose one of --json and --replay");
  Configuration configuration = Configuration::from(arguments);
  Detection detection(configuration.catalog, {});
  read_saved_logs(arguments.words, detection);
  detection.settle();
  const std::vector<Finding> findings = detection.findings();
  const Diagnosis diagnosis = diagnose(findings, [&](Finding& cause) { detection.refine_by_plugins(cause); });
  for (const auto& warning : detection.take_news().warnings) warn(warning);
  const MessageStyle style = MessageStyle::for_descriptor(STDOUT_FILENO);
  if (arguments.has("json")) {
    print(json_report(diagnosis, detection.log_end()));
  } else if (arguments.has("replay")) {
    const auto given = arguments.values.find("command");
    const JobSpec job{given == arguments.values.end() || trim(given->second).empty()
                          ? Strings{"python"}
                          : split(given->second, ' '),
                      current_environment()};
    print(replay(configuration.policy, job, findings, diagnosis, style));
  } else if (diagnosis.cause) {
    Strings offers;
    for (const auto& correction : diagnosis.cause->corrections) {
      const std::string flag = correction.risk == CorrectionClass::neutral
                                   ? ""
                                   : fmt::format(" --allow {}", name_of(correction.risk));
      offers.push_back(fmt::format("`gpurun{} -- COMMAND` can retry with {}", flag, describe(correction)));
    }
    print(style.finding(*diagnosis.cause, {.offers = offers}));
  } else {
    print(style.log_end(detection.log_end(), diagnosis.findings));
  }
  return diagnosis.cause ? 1 : 0;
}

}  // namespace gpurun
