#include "cluster/shared_corrections.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "launchers/rewrite.hpp"

namespace gpurun {
namespace {

using Localised = std::optional<Correction>;

bool is_word(const std::string& text, std::string_view others) {
  constexpr std::size_t longest = 255;
  return !text.empty() && text.size() <= longest && text[0] != '-' && std::ranges::all_of(text, [&](char c) {
    return is_alnum(c) || contains(others, {&c, 1});
  });
}

bool is_port(const std::string& text) { return to_int(text) > 0 && to_int(text) < 65536; }
bool is_host(const std::string& text) { return is_word(text, ".-_:[]"); }

bool is_endpoint(const std::string& text) {
  const auto colon = text.rfind(':');
  return colon != std::string::npos && is_host(text.substr(0, colon)) && is_port(text.substr(colon + 1));
}

Localised only_if(bool is_valid, Correction correction) {
  return is_valid ? Localised(std::move(correction)) : std::nullopt;
}

Localised rank_variables(const Correction& heard) {
  Correction own{
      .id = heard.id, .to = "mpi", .description = "RANK, WORLD_SIZE and LOCAL_RANK taken from MPI or Slurm"};
  for (const auto& [name, value] : heard.env) {
    const std::string text = value.value_or("");
    if (!(name == "MASTER_ADDR" && is_host(text)) && !(name == "MASTER_PORT" && is_port(text)))
      return std::nullopt;
    own.env[name] = text;
  }
  return own;
}

Localised own_interface(const Correction& heard, const LocalKnowledge& local) {
  // A member that reaches member 0 over loopback is on its host, and needs the same interface.
  const std::string name = local.interface.empty() || local.interface == "lo" ? heard.to : local.interface;
  return only_if(is_word(name, ".-_:"), {.id = heard.id,
                                         .from = local.job.variable("GLOO_SOCKET_IFNAME"),
                                         .to = name,
                                         .env = {{"GLOO_SOCKET_IFNAME", name}}});
}

Localised localise(const Correction& heard, const std::string& host, const LocalKnowledge& local) {
  const auto& [id, from, to] = std::tie(heard.id, heard.from, heard.to);
  const std::string swap = cat(to, " in place of ", from);
  if (id == "port") return only_if(is_port(from) && is_port(to), {id, {}, from, to, {}, "port " + swap});
  if (id == "backend") {
    return only_if(is_word(from, ":,_") && (to == "gloo" || to == "cpu:gloo,cuda:nccl"),
                   {id, heard.risk, from, to, {}, swap});
  }
  if (id == "timeout") {
    const bool is_valid = is_word(from, "") && to.ends_with('s') && to_int(to.substr(0, to.size() - 1)) > 0;
    return only_if(is_valid, {id, {}, from, to, {}, "a timeout of " + swap});
  }
  if (id == "tcp-store") {
    return only_if(is_endpoint(to), {id,
                                     CorrectionClass::slower,
                                     printable(from),
                                     to,
                                     {},
                                     cat("a TCP store at ", to, " in place of the file")});
  }
  if (id == "renumber")
    return Correction{id, CorrectionClass::changes_results, "", "", {}, "renumbered ranks"};
  if (id == "rank-env") return rank_variables(heard);
  if (id == "interface") return own_interface(heard, local);
  for (const auto* known : {&local.diagnosed, &local.of_rules}) {
    const auto own = std::ranges::find(*known, id, &Correction::id);
    if (own != known->end() && (local.is_origin || with_correction(local.job, *own, true))) return *own;
  }
  return only_if(is_word(id, ".-_") && !local.is_origin, {id,
                                                          heard.risk,
                                                          printable(from),
                                                          printable(to),
                                                          {},
                                                          cat("the correction `", id, "`"),
                                                          host.empty() ? "another host" : host});
}

}  // namespace

std::vector<Correction> localise_corrections(const Finding& cause, const LocalKnowledge& local) {
  std::vector<Correction> corrections;
  for (const Correction& heard : cause.corrections) {
    if (auto own = localise(heard, cause.host, local)) corrections.push_back(std::move(*own));
  }
  return corrections;
}

}  // namespace gpurun
