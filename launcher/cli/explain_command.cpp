#include "cli/commands.hpp"
#include "model/causes.hpp"

namespace gpurun {
namespace {

std::string page_for(const CauseInfo& cause, bool markdown) {
  std::string page = markdown ? cat("\n## ", cause.id, "\n\nMeans: ", cause.meaning, ".\n\n")
                              : cat(cause.id, ": ", cause.meaning, "\n\n");
  const auto section = [&](const char* title, const std::string& text) {
    page += markdown ? cat("- **", title, ".** ", text, "\n") : cat("  ", title, ": ", text, "\n");
  };
  section("Symptom", cat(cause.symptom));
  section("Cause", cat(cause.reason));
  section("Fix", cat(to_upper(cause.fix.substr(0, 1)), cause.fix.substr(1), "."));
  section("False alarms", cat(cause.false_alarms));
  section("Retry", cause.persistence == Persistence::may_pass
                       ? "It may pass, so `--restartable` starts the job again."
                       : "Starting again unchanged will not help.");
  return page;
}

}  // namespace

int explain_command(const Arguments& arguments) {
  if (arguments.has("markdown")) {
    print("# Causes\n\nThis page is the output of `gpurun explain --markdown`.\n");
    for (const auto& cause : known_causes()) print(page_for(cause, true));
    return 0;
  }
  if (arguments.words.empty()) {
    constexpr std::size_t column = 26;
    for (const auto& cause : known_causes()) print(cat(padded(cause.id, column), cause.meaning, "\n"));
  }
  Strings pages;
  for (const auto& word : arguments.words) {
    const std::string id = YamlValue::word(word, "").choice("cause", known_cause_ids());
    pages.push_back(page_for(*find_cause(id), false));
  }
  print(join(pages, "\n"));
  return 0;
}

}  // namespace gpurun
