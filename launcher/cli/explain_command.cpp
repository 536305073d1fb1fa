#include "cli/commands.hpp"
#include "model/causes.hpp"

namespace gpurun {
namespace {

std::string page_for(const CauseInfo& cause, bool markdown) {
  std::string page = markdown ? fmt::format("\n## {}\n\nMeans: {}.\n\n", cause.id, cause.meaning)
                              : fmt::format("{}: {}\n\n", cause.id, cause.meaning);
  const auto section = [&](const char* title, const std::string& text) {
    page += markdown ? fmt::format("- **{}.** {}\n", title, text) : fmt::format("  {}: {}\n", title, text);
  };
  section("Symptom", fmt::to_string(cause.symptom));
  section("Cause", fmt::to_string(cause.reason));
  section("Fix", fmt::format("{}{}.", to_upper(cause.fix.substr(0, 1)), cause.fix.substr(1)));
  section("False alarms", fmt::to_string(cause.false_alarms));
  section("Retry", cause.traits.may_pass ? "It may pass, so `--restartable` starts the job again."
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
    for (const auto& cause : known_causes())
      print(fmt::format("{}{}\n", padded(cause.id, column), cause.meaning));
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
