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

}  // namespace

std::optional<Seconds> parse_duration(std::string_view text) {
  std::string lowered = to_lower(trim(text));
  if (to_double(lowered)) lowered += 's';
  if (lowered.empty()) return std::nullopt;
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

std::string format_duration(Seconds seconds) {
  const long long milliseconds = std::llround(seconds * 1000);
  for (const Unit& unit : time_units) {
    if (milliseconds > 0 && milliseconds % unit.milliseconds == 0) {
      return cat(milliseconds / unit.milliseconds, unit.name);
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
