#include "views/ledger_text.hpp"

#include <cmath>

#include "views/message.hpp"

namespace gpurun {

std::string describe_ledger(const Ledger& ledger) {
  const auto goodput = ledger.goodput();
  if (!goodput) return {};
  Strings parts;
  for (const auto& [name, seconds] : ledger.parts()) {
    if (seconds >= std::max(0.05, ledger.total / 1000))
      parts.push_back(fmt::format("{} {}", name, spell_seconds(seconds)));
  }
  return fmt::format("goodput {}%: {}", std::lround(100 * *goodput), join(parts, ", "));
}

std::string describe_cost_of_failures(const RunRecord& run) {
  if (run.attempts.size() < 2) return {};
  const Ledger ledger = ledger_of(run);
  if (ledger.failures == 0) return {};
  return fmt::format("{} cost {} of {} (goodput {}%){}",
                     ledger.failures == 1 ? "1 failure" : fmt::format("{} failures", ledger.failures),
                     spell_seconds(ledger.cost_of_failures), spell_seconds(ledger.total),
                     std::lround(100 * ledger.goodput().value_or(0)),
                     ledger.best_interval ? fmt::format("; a checkpoint every {} would have lost least",
                                                        spell_seconds(std::max(*ledger.best_interval, 0.1)))
                                          : "");
}

}  // namespace gpurun
