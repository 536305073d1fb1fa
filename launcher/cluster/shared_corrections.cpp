#include "cluster/shared_corrections.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "launchers/corrections.hpp"

namespace gpurun {
namespace {

using Localised = std::optional<Correction>;

constexpr const char* interface_id = "interface";

Localised only_if(bool is_valid, Correction correction) {
  return is_valid ? Localised(std::move(correction)) : std::nullopt;
}

/// One that every member makes alike, with the values that were heard.
Localised checked_copy(const Correction& heard, const CorrectionKind& kind) {
  Correction own{.id = heard.id, .risk = std::max(kind.risk, heard.risk)};
  if (kind.values == CorrectionKind::Values::none) {
    own.env = heard.env;
  } else {
    own.from = printable(heard.from);
    own.to = heard.to;
  }
  own.description =
      fmt::format(fmt::runtime(kind.wording), fmt::arg("from", own.from), fmt::arg("to", own.to));
  return only_if(kind.is_safe(heard), own);
}

Localised own_interface(const Correction& heard, const LocalKnowledge& local) {
  // A member that reaches the coordinator over loopback is on its host, and needs the same interface.
  const std::string name = local.interface.empty() || local.interface == "lo" ? heard.to : local.interface;
  return only_if(is_plain_word(name, ".-_:"), {.id = heard.id,
                                               .from = local.job.variable("GLOO_SOCKET_IFNAME"),
                                               .to = name,
                                               .env = {{"GLOO_SOCKET_IFNAME", name}}});
}

Localised localise(const Correction& heard, const std::string& host, const LocalKnowledge& local) {
  const auto& [id, from, to] = std::tie(heard.id, heard.from, heard.to);
  const CorrectionKind* const kind = find_correction_kind(id);
  if (kind != nullptr && kind->is_safe != nullptr) return checked_copy(heard, *kind);
  if (id == interface_id) return own_interface(heard, local);
  for (const auto* known : {&local.diagnosed, &local.of_rules}) {
    const auto own = std::ranges::find(*known, id, &Correction::id);
    if (own != known->end() && (local.is_origin || with_correction(local.job, *own, true))) return *own;
  }
  return only_if(is_plain_word(id, ".-_") && !local.is_origin, {id,
                                                                heard.risk,
                                                                printable(from),
                                                                printable(to),
                                                                {},
                                                                fmt::format("the correction `{}`", id),
                                                                host.empty() ? "another host" : host});
}

}  // namespace

void offer_interface(Finding& cause, const std::string& interface) {
  if (interface.empty()) return;
  // The rule for a host name that leads to loopback has this group. Only the channel shows a better address.
  if (cause.captures.contains("loopback") && cause.cause == "rendezvous.bad-address" && interface != "lo")
    cause.corrections = {{.id = interface_id}};
  for (Correction& correction : cause.corrections) {
    if (correction.id == interface_id) correction.to = interface;
  }
}

std::vector<Correction> localise_corrections(const Finding& cause, const LocalKnowledge& local) {
  std::vector<Correction> corrections;
  for (const Correction& heard : cause.corrections) {
    if (auto own = localise(heard, cause.host, local)) corrections.push_back(std::move(*own));
  }
  return corrections;
}

}  // namespace gpurun
