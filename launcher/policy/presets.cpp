#include "policy/presets.hpp"

#include <algorithm>
#include <cmath>

#include "base/duration.hpp"
#include "base/secrets.hpp"
#include "launchers/rewrite.hpp"

namespace gpurun {
namespace {

constexpr std::string_view preset_arrow = "->";

bool takes_values(const std::string& id) {
  return id != "rank-env" && id != "renumber" && id != "local-rank-flag";
}

bool is_valid_preset(const Correction& correction) {
  const auto& [id, from, to] = std::tie(correction.id, correction.from, correction.to);
  if (!takes_values(id)) return from.empty() && to.empty();
  if (id == "port" || id == "fewer-ranks") return to_int(from) > 0 && to_int(to) > 0 && to_int(to) < 65536;
  if (id == "timeout") return parse_duration(to) > 0;
  return !from.empty() && !to.empty();
}

}  // namespace

Correction read_preset(const YamlValue& word) {
  const std::string text = word.line();
  learn_secrets({}, {text});
  const std::size_t mark = std::min(text.find_first_of(":="), text.size());
  const std::string rest = text.substr(std::min(mark + 1, text.size()));
  if (mark > 0 && mark < text.size() && text[mark] == '=') {
    variable_name(YamlValue::word(text.substr(0, mark), word.origin().to_string()));
    // No `from` can equal what the environment has, so the agent always enforces it.
    return {.id = "env",
            .risk = CorrectionClass::changes_results,
            .from = "(any)",
            .to = rest,
            .env = {{text.substr(0, mark), rest}}};
  }
  const std::string id = YamlValue::word(text.substr(0, mark), word.origin().to_string())
                             .choice("correction", agent_corrections());
  const std::size_t arrow = std::min(rest.find(preset_arrow), rest.size());
  Correction correction{.id = id,
                        .risk = id == "tcp-store"                         ? CorrectionClass::slower
                                : id == "renumber" || id == "fewer-ranks" ? CorrectionClass::changes_results
                                                                          : CorrectionClass::neutral,
                        .from = rest.substr(0, arrow),
                        .to = rest.substr(std::min(arrow + preset_arrow.size(), rest.size())),
                        .description = "--apply " + text};
  if (!is_valid_preset(correction))
    word.reject(cat("`", text, "` is not a correction"),
                cat("write `", id, takes_values(id) ? ":FROM->TO`" : "`"));
  if (id == "timeout") correction.to = cat(std::lround(parse_duration(correction.to).value_or(0)), "s");
  return correction;
}

Strings presets_for(const Correction& correction, const JobSpec& job) {
  if (!correction.host.empty()) return {};
  if (overrides_script(job, correction) && correction.id != "rank-env") {
    const auto& [name, value] = *correction.env.begin();
    return value ? Strings{cat(name, "=", *value)} : Strings();
  }
  if (std::ranges::count(agent_corrections(), correction.id) == 0) return {};
  return {takes_values(correction.id) ? cat(correction.id, ":", correction.from, preset_arrow, correction.to)
                                      : correction.id};
}

}  // namespace gpurun
