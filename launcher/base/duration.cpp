#include "base/duration.hpp"

#include <algorithm>
#include <array>
#include <chrono>
#include <cmath>

#include "base/text.hpp"

namespace gpurun {
namespace {

struct Unit {
  std::string_view name;
  long long milliseconds;
};
constexpr std::array<Unit, 6> time_units{
    {{"d", 86'400'000}, {"h", 3'600'000}, {"m", 60'000}, {"min", 60'000}, {"s", 1000}, {"ms", 1}}};
// Timers count nanoseconds in 64 bits, which overflow at 292 years.
constexpr Seconds longest_duration = 10 * 365 * 86'400.0;

/// Not `1:30`, which is 90 seconds to Slurm and 90 minutes to most people.
std::optional<Seconds> parse_slurm_time(const std::string& text) {
  const std::size_t dash = text.find('-');
  const bool has_days = dash != std::string::npos;
  const std::string clock = has_days ? text.substr(dash + 1) : text;
  Strings fields = split(clock, ':');
  if (std::ssize(fields) != std::ranges::count(clock, ':') + 1 || fields.size() > 3 ||
      (!has_days && fields.size() < 3))
    return std::nullopt;
  fields.insert(fields.begin(), has_days ? text.substr(0, dash) : "0");
  constexpr std::array field_seconds{86'400.0, 3600.0, 60.0, 1.0};
  Seconds total = 0;
  for (std::size_t i = 0; i < fields.size(); ++i) {
    const auto amount = to_int(fields[i]);
    if (!amount || !is_digit(fields[i][0])) return std::nullopt;
    total += *amount * field_seconds.at(i);
  }
  return total <= longest_duration ? std::optional(total) : std::nullopt;
}

}  // namespace

std::optional<Seconds> parse_duration(std::string_view text) {
  std::string lowered = to_lower(trim(text));
  if (to_double(lowered)) lowered += 's';
  if (lowered.empty()) return std::nullopt;
  if (lowered.find_first_of(":-") != std::string::npos) return parse_slurm_time(lowered);
  Seconds total = 0;
  for (std::string_view rest = lowered; !rest.empty();) {
    const auto unit_start = rest.find_first_not_of("0123456789.");
    if (unit_start == std::string_view::npos) return std::nullopt;
    const auto unit_end = std::min(rest.find_first_of("0123456789.", unit_start), rest.size());
    const auto amount = to_double(rest.substr(0, unit_start));
    const auto name = trim(rest.substr(unit_start, unit_end - unit_start));
    const auto* const unit = std::ranges::find(time_units, name, &Unit::name);
    if (!amount || unit == time_units.end()) return std::nullopt;
    total += *amount * static_cast<double>(unit->milliseconds) / 1000;
    rest.remove_prefix(unit_end);
  }
  return total <= longest_duration ? std::optional(total) : std::nullopt;
}

std::string duration_help(std::string_view text) {
  const std::string written = to_lower(trim(text));
  if (const Strings parts = split(written, ':'); parts.size() == 2 && parse_duration("0:" + written)) {
    return fmt::format(
        "it could mean minutes and seconds, as in Slurm, or hours and minutes: write `{}m{}s` or `{}h{}m`",
        parts[0], parts[1], parts[0], parts[1]);
  }
  std::string forms = "write it like 500ms, 40s, 10m, 1h30m or 1:30:00";
  if (parse_duration(written + "s") && is_digit(written.back()))
    return "its last number has no unit; " + forms;
  const std::size_t unit_start = std::min(written.find_first_not_of("0123456789. "), written.size());
  const std::string unit = written.substr(unit_start, written.find_last_not_of('s') + 1 - unit_start);
  static const Strings spelt_out{"sec", "second", "min", "minute", "hr", "hour", "day"};
  if (unit_start == 0 || std::ranges::count(spelt_out, unit) == 0) return forms;
  return fmt::format("the closest duration is `{}{}`; {}", trim(written.substr(0, unit_start)), unit[0],
                     forms);
}

std::string format_duration(Seconds seconds) {
  const long long milliseconds = std::llround(seconds * 1000);
  for (const Unit& unit : time_units) {
    if (milliseconds > 0 && milliseconds % unit.milliseconds == 0) {
      return fmt::format("{}{}", milliseconds / unit.milliseconds, unit.name);
    }
  }
  return "0s";
}

Seconds wall_clock_now() {
  return std::chrono::duration<double>(std::chrono::system_clock::now().time_since_epoch()).count();
}

Seconds monotonic_now() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

}  // namespace gpurun
