#include "cluster/verdict.hpp"

#include <algorithm>

#include "diagnosis/root_cause.hpp"
#include "model/marks.hpp"

namespace gpurun {
namespace {

std::string field_of(const Fields& fields, const std::string& name) {
  const auto found = fields.find(name);
  return found == fields.end() ? "" : found->second;
}

void add_other_ranks(Finding& cause, const std::vector<Finding>& all) {
  for (const Finding& other : all) {
    const bool is_same = other.cause == cause.cause && other.summary == cause.summary;
    if (!is_same && (other.role != Role::consequence || cause.role < Role::crash)) continue;
    const auto add = [&](int rank) {
      if (is_same) cause.also_ranks.insert(rank);
      if (!is_same) cause.victims.insert(rank);
    };
    if (other.rank && cause.rank) add(*other.rank);
    std::ranges::for_each(other.also_ranks, add);
    cause.victims.insert(other.victims.begin(), other.victims.end());
  }
  if (cause.rank) cause.also_ranks.erase(*cause.rank);
  std::erase_if(cause.victims,
                [&](int rank) { return rank == cause.rank || cause.also_ranks.contains(rank); });
}

}  // namespace

std::string some_of(const Strings& names) {
  constexpr std::ptrdiff_t shown = 3;
  if (names.size() < 2) return join(names, "");
  const bool is_cut = std::ssize(names) > shown + 1;
  return cat(join({names.begin(), is_cut ? names.begin() + shown : names.end() - 1}, ", "), " and ",
             is_cut ? cat(std::ssize(names) - shown, " more") : names.back());
}

Message merge_reports(std::vector<Message> reports, int members, const std::string& interface) {
  Message verdict{.kind = Message::Kind::verdict};
  const bool are_bound = std::ranges::any_of(reports, &Message::yes);
  std::erase_if(reports, [](const Message& report) { return !report.cause; });
  std::ranges::stable_sort(reports, std::greater(), &Message::age);
  std::vector<Finding> causes;
  for (const Message& report : reports) {
    Finding& cause = causes.emplace_back(report.cause.value_or(Finding()));
    cause.order = causes.size();
    if (cause.host.empty() && !cause.captures.contains(mark::bystander)) cause.host = report.host;
  }
  const bool failed_alike = !causes.empty() && std::ssize(causes) == members &&
                            std::ranges::count(causes, causes[0].cause, &Finding::cause) == members;
  if (causes.empty() || (!are_bound && !failed_alike)) {
    verdict.text = "the other tasks of this step did not fail in the same way";
    return verdict;
  }
  Finding cause = find_root_cause(causes).cause.value_or(causes[0]);
  // Only the member with the store can name a free port, whoever noticed first.
  const auto repairable = std::ranges::find_if(
      causes, [&](const Finding& other) { return other.cause == cause.cause && !other.corrections.empty(); });
  if (cause.corrections.empty() && repairable != causes.end()) cause = *repairable;
  add_other_ranks(cause, causes);
  if (cause.cause == "rendezvous.bad-address" && cause.captures.contains("loopback") && !interface.empty() &&
      interface != "lo")
    cause.corrections = {{.id = "interface"}};
  for (Correction& correction : cause.corrections) {
    if (correction.id == "interface" && !interface.empty()) correction.to = interface;
  }
  verdict.member = reports.at(cause.order - 1).member;
  verdict.cause = std::move(cause);
  return verdict;
}

std::optional<Finding> prove_unshared_file(const std::map<int, Fields>& waits, const std::string& address) {
  const Fields& first = waits.begin()->second;
  const int world = to_int(field_of(first, "world")).value_or(0);
  const std::string path = field_of(first, "file");
  std::set<int> ranks;
  std::set<std::string> copies;
  Finding proof{
      .cause = "rendezvous.unshared-file",
      .urgency = Urgency::proof,
      .summary = cat("each host has its own copy of the store file ", path, ", so the ranks can never meet"),
      .host = field_of(first, "host"),
      .frame = field_of(first, "where"),
      .advice = {"put the file on a file system that all hosts share, or meet over tcp:// or env://"}};
  bool hub_has_rank_zero = false;
  for (const auto& [member, wait] : waits) {
    if (field_of(wait, "file") != path || to_int(field_of(wait, "world")) != world) return std::nullopt;
    for (const auto& text : split(field_of(wait, "ranks"), ',')) {
      const int rank = to_int(text).value_or(-1);
      if (rank < 0 || rank >= world || !ranks.insert(rank).second) return std::nullopt;
      hub_has_rank_zero = hub_has_rank_zero || (rank == 0 && member == 0);
    }
    copies.insert(field_of(wait, "copy"));
    proof.evidence.push_back({"members", 0,
                              cat(field_of(wait, "host"), ": rank ", field_of(wait, "ranks"), " waits on ",
                                  path, ", which is on its own ", field_of(wait, "type"))});
  }
  if (std::ssize(ranks) != world || copies.size() < 2) return std::nullopt;
  if (hub_has_rank_zero && !address.empty()) {
    const std::string store =
        cat(contains(address, ":") ? cat("[", address, "]") : address, ":", field_of(first, "port"));
    proof.corrections = {{.id = "tcp-store", .risk = CorrectionClass::slower, .from = path, .to = store}};
  }
  return proof;
}

}  // namespace gpurun
