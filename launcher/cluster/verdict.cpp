#include "cluster/verdict.hpp"

#include <algorithm>

#include "cluster/shared_corrections.hpp"
#include "diagnosis/diagnose.hpp"

namespace gpurun {

std::string some_of(const Strings& names) {
  constexpr std::ptrdiff_t shown = 3;
  if (names.size() < 2) return join(names, "");
  const bool is_cut = std::ssize(names) > shown + 1;
  return fmt::format("{} and {}",
                     join({names.begin(), is_cut ? names.begin() + shown : names.end() - 1}, ", "),
                     is_cut ? fmt::format("{} more", std::ssize(names) - shown) : names.back());
}

Message merge_reports(std::vector<Message> reports, int members, const std::string& interface) {
  Message verdict{.kind = Message::Kind::verdict};
  const bool are_bound = std::ranges::any_of(reports, &Message::yes);
  std::erase_if(reports, [](const Message& report) { return !report.cause; });
  std::ranges::stable_sort(reports, std::greater(), &Message::age);
  std::vector<Finding> causes;
  for (const Message& report : reports) {
    Finding& cause = causes.emplace_back(report.cause.value_or(Finding()));
    if (cause.host.empty() && !cause.reporter.is_bystander) cause.host = report.host;
  }
  const bool failed_alike = !causes.empty() && std::ssize(causes) == members &&
                            std::ranges::count(causes, causes[0].cause, &Finding::cause) == members;
  if (causes.empty() || (!are_bound && !failed_alike)) {
    verdict.text = "the other tasks of this step did not fail in the same way";
    return verdict;
  }
  Finding cause = diagnose_together(std::move(causes));
  offer_interface(cause, interface);
  verdict.member = reports.at(cause.order - 1).member;
  verdict.cause = std::move(cause);
  return verdict;
}

}  // namespace gpurun
