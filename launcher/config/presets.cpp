#include "config/presets.hpp"

#include <algorithm>
#include <cmath>

#include "base/duration.hpp"
#include "base/secrets.hpp"
#include "launchers/corrections.hpp"

namespace gpurun {
namespace {

constexpr std::string_view preset_arrow = "->";

using Values = CorrectionKind::Values;

bool has_values(const Correction& correction, Values values) {
  const auto& [from, to] = std::tie(correction.from, correction.to);
  if (values == Values::none) return from.empty() && to.empty();
  if (values == Values::numbers) return to_int(from) > 0 && to_int(to) > 0 && to_int(to) < 65536;
  if (values == Values::durations) return parse_duration(to) > 0;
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
  Strings ids;
  for (const CorrectionKind& known : correction_kinds()) ids.emplace_back(known.id);
  const std::string id =
      YamlValue::word(text.substr(0, mark), word.origin().to_string()).choice("correction", ids);
  const CorrectionKind& kind = *find_correction_kind(id);
  const std::size_t arrow = std::min(rest.find(preset_arrow), rest.size());
  Correction correction{.id = id,
                        .risk = kind.risk,
                        .from = rest.substr(0, arrow),
                        .to = rest.substr(std::min(arrow + preset_arrow.size(), rest.size())),
                        .description = "--apply " + text};
  if (!has_values(correction, kind.values))
    word.reject(fmt::format("`{}` is not a correction", text),
                fmt::format("write `{}{}", id, kind.values != Values::none ? ":FROM->TO`" : "`"));
  if (kind.values == Values::durations)
    correction.to = fmt::format("{}s", std::lround(parse_duration(correction.to).value_or(0)));
  return correction;
}

Strings presets_for(const Correction& correction, const JobSpec& job) {
  if (!correction.host.empty()) return {};
  const CorrectionKind* const kind = find_correction_kind(correction.id);
  if (kind == nullptr) {
    if (!overrides_script(job, correction)) return {};
    const auto& [name, value] = *correction.env.begin();
    return value ? Strings{fmt::format("{}={}", name, *value)} : Strings();
  }
  return {kind->values == Values::none
              ? correction.id
              : fmt::format("{}:{}{}{}", correction.id, correction.from, preset_arrow, correction.to)};
}

}  // namespace gpurun
