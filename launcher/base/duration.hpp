#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace gpurun {

using Seconds = double;

/// Reads `500ms`, `40s`, `10m`, `2h`, `1d`, `1h30m` or a bare number of seconds, in either letter case,
/// and Slurm's `1:30:00`, `1-12`, `1-12:30` and `1-12:30:00`.
std::optional<Seconds> parse_duration(std::string_view text);
/// How to write a text that `parse_duration` has refused.
std::string duration_help(std::string_view text);
/// The shortest spelling that `parse_duration` reads back.
std::string format_duration(Seconds seconds);
/// Seconds on a clock that never steps back.
Seconds monotonic_now();

/// Seconds since 1970.
Seconds wall_clock_now();

}  // namespace gpurun
