#pragma once

#include <nlohmann/json.hpp>

#include "model/finding.hpp"

namespace gpurun {

using Json = nlohmann::ordered_json;

/// As docs/report.md describes them. Nothing is masked: the caller must, for all that leaves gpurun.
Json json_of(const Finding& finding);
Json json_of(const std::vector<Correction>& corrections);
Finding masked(Finding finding);
std::vector<Correction> masked(std::vector<Correction> corrections);

/// With the fields that no report has, for a plugin's host or another member to send.
Json whole_json_of(const Finding& finding);

/// Bytes that are not UTF-8 are replaced. It is one line, unless `indent` is given.
std::string spell_json(const Json& json, int indent = -1);
template <typename Value>
Json nullable(const std::optional<Value>& value) {
  return value ? Json(*value) : Json();
}
Json or_null(const std::string& text);
Json rounded(double seconds);

/// Each of these throws a std::exception for anything of another shape. Unknown fields are passed over.
Finding finding_from(const Json& json);
Finding whole_finding_from(const Json& json);
std::vector<Correction> corrections_from(const Json& json);
int integer_from(const Json& json);
/// Empty for a field that is null or missing.
std::string text_at(const Json& json, const char* key);
/// Copying a value recurses, so the depth is limited.
Json parse_shallow_json(std::string_view text);

}  // namespace gpurun
