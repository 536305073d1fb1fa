#include "model/steps.hpp"

namespace gpurun {

void Steps::add(Seconds time, long step, std::optional<Seconds> typical) {
  constexpr std::size_t most_points = 240;
  if (count && step <= *count) return;
  if (!typical && count && time > last_at) typical = (time - last_at) / static_cast<double>(step - *count);
  count = step;
  last_at = time;
  if (!typical) return;
  seconds = typical;
  if (!points.empty() && time < points.back().time + spacing) return;
  points.push_back({time, step, *typical});
  if (points.size() < most_points) return;
  // The slower of each two stays, so that a bad stretch does not vanish.
  for (std::size_t i = 0; i < most_points / 2; ++i)
    points[i] = points[2 * i + (points[2 * i + 1].seconds > points[2 * i].seconds ? 1 : 0)];
  points.resize(most_points / 2);
  spacing = (time - points[0].time) / static_cast<double>(points.size());
}

}  // namespace gpurun
