#pragma once

#include "model/run_record.hpp"
#include "views/html.hpp"

namespace gpurun {

/// The parts that timelines and charts are made of. A `style` is one of our own classes.
std::string percent(double part, double whole);
Html bar(std::string_view style, double from, double to, double whole, std::string_view title);
Html timeline_row(std::string_view style, const std::string& name, const Html& bars,
                  std::string_view outcome);
Html axis(double whole);

/// A bar for each attempt, on the run's clock.
Html attempts_timeline(const RunRecord& run);

/// The first failure's rank, then the others. Many ranks with one fate share a row, and get a cell each in a
/// map.
Html ranks_timeline(const AttemptRecord& attempt);

}  // namespace gpurun
