#pragma once

#include <nlohmann/json.hpp>

#include "model/finding.hpp"

namespace gpurun {

using Json = nlohmann::ordered_json;

/// As docs/report.md describes them, with secrets masked.
Json json_of(const Finding& finding);
Json json_of(const std::vector<Correction>& corrections);
Json or_null(const std::string& text);
Json rounded(double seconds);

/// Each of these throws a std::exception for anything of another shape. Unknown fields are passed over.
Finding finding_from(const Json& json);
std::vector<Correction> corrections_from(const Json& json);
int integer_from(const Json& json);
/// Empty for a field that is null or missing.
std::string text_at(const Json& json, const char* key);
/// Copying a value recurses, so the depth is limited.
Json parse_shallow_json(std::string_view text);

}  // namespace gpurun
