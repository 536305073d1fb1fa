#include "model/correction.hpp"

#include "base/text.hpp"

namespace gpurun {

std::string describe(const Correction& correction) {
  if (!correction.description.empty())
    return correction.description + (correction.host.empty() ? "" : " on " + correction.host);
  Strings edits;
  for (const auto& [name, value] : correction.env)
    edits.push_back(value ? fmt::format("{}={}", name, shell_quoted(*value)) : name + " unset");
  return edits.empty() ? fmt::format("{} {}", correction.id, correction.to) : join(edits, " ");
}

std::string describe(const std::vector<Correction>& corrections) {
  Strings changes;
  for (const auto& correction : corrections) changes.push_back(describe(correction));
  return join(changes, " and ");
}

}  // namespace gpurun
