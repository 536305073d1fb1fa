#include "launchers/correction_kinds.hpp"

#include <algorithm>
#include <array>

#include "launchers/flags.hpp"
#include "launchers/launcher.hpp"

namespace gpurun {
namespace {

using Values = CorrectionKind::Values;

std::optional<std::string> with_port(const std::string& address, const Correction& port) {
  const std::size_t end = std::min(address.find('?'), address.size());
  if (!address.substr(0, end).ends_with(":" + port.from)) return std::nullopt;
  return std::string(address).replace(end - port.from.size(), port.from.size(), port.to);
}

/// Only what names the store: another flag with this number may point at the port's rightful holder.
Edits port_edits(const Correction& port, const JobSpec& job, bool /*has_agent*/) {
  static const Strings store_flags{"*master*", "*main-process*", "*dist*", "*ddp*", "*rdzv*"};
  Edits edits;
  for (const auto& [name, value] : flags_in(job.command)) {
    const bool names_store = any_glob_matches(store_flags, name);
    if (value == port.from && names_store && contains(name, "-p")) {
      edits.emplace_back(SetFlag{name, value, port.to});
    } else if (const auto address = with_port(value, port);
               address && (names_store || value.starts_with("tcp://"))) {
      edits.emplace_back(SetFlag{name, value, *address});
    }
  }
  if (job.variable("MASTER_PORT") == port.from) edits.emplace_back(SetVariable{"MASTER_PORT", port.to});
  // torchrun's default shows in no flag or variable.
  if ((job.env.contains("PET_MASTER_PORT") ? job.variable("PET_MASTER_PORT") : "29500") == port.from)
    edits.emplace_back(SetVariable{"PET_MASTER_PORT", port.to});
  if (const auto endpoint = with_port(job.variable("PET_RDZV_ENDPOINT"), port))
    edits.emplace_back(SetVariable{"PET_RDZV_ENDPOINT", endpoint});
  return edits;
}

Edits backend_edits(const Correction& backend, const JobSpec& job, bool has_agent) {
  Edits edits;
  for (const auto& [name, value] : flags_in(job.command)) {
    if (!has_agent && contains(name, "backend") && !contains(name, "rdzv") &&
        to_lower(value) == to_lower(backend.from))
      edits.emplace_back(SetFlag{name, value, backend.to});
  }
  return edits;
}

Edits rank_count_edits(const Correction& count, const JobSpec& job, bool /*has_agent*/) {
  Strings rank_flags;
  for (const Launcher& launcher : all_launchers())
    rank_flags.insert(rank_flags.end(), launcher.rank_flags.begin(), launcher.rank_flags.end());
  Edits edits;
  for (const auto& [name, value] : flags_in(job.command)) {
    // Only the first, since the script may have a flag of the same name.
    if (edits.empty() && value == count.from && any_glob_matches(rank_flags, name))
      edits.emplace_back(SetFlag{name, value, count.to});
  }
  if (job.variable("PET_NPROC_PER_NODE") == count.from)
    edits.emplace_back(SetVariable{"PET_NPROC_PER_NODE", count.to});
  return edits;
}

bool is_port(const std::string& text) { return to_int(text) > 0 && to_int(text) < 65536; }
bool is_host(const std::string& text) { return is_plain_word(text, ".-_:[]"); }

bool names_ports(const Correction& heard) { return is_port(heard.from) && is_port(heard.to); }

bool names_gloo(const Correction& heard) {
  return is_plain_word(heard.from, ":,_") && (heard.to == "gloo" || heard.to == "cpu:gloo,cuda:nccl");
}

bool names_seconds(const Correction& heard) {
  return is_plain_word(heard.from, "") && heard.to.ends_with('s') &&
         to_int(heard.to.substr(0, heard.to.size() - 1)) > 0;
}

bool names_endpoint(const Correction& heard) {
  const auto colon = heard.to.rfind(':');
  return colon != std::string::npos && is_host(heard.to.substr(0, colon)) &&
         is_port(heard.to.substr(colon + 1));
}

bool sets_only_the_master(const Correction& heard) {
  return std::ranges::all_of(heard.env, [](const auto& edit) {
    const std::string value = edit.second.value_or("");
    return (edit.first == "MASTER_ADDR" && is_host(value)) || (edit.first == "MASTER_PORT" && is_port(value));
  });
}

bool sets_nothing(const Correction& heard) { return heard.env.empty(); }

constexpr auto kinds = std::to_array<CorrectionKind>({
    {.id = "backend", .edits = backend_edits, .is_safe = names_gloo, .wording = "{to} in place of {from}"},
    {.id = "fewer-ranks",
     .values = Values::numbers,
     .risk = CorrectionClass::changes_results,
     .counts_gpus = true,
     .edits = rank_count_edits},
    {.id = "port",
     .values = Values::numbers,
     .edits = port_edits,
     .is_safe = names_ports,
     .wording = "port {to} in place of {from}"},
    {.id = "rank-env",
     .values = Values::none,
     .needs_agent = true,
     .is_safe = sets_only_the_master,
     .wording = "RANK, WORLD_SIZE and LOCAL_RANK taken from MPI or Slurm"},
    {.id = "renumber",
     .values = Values::none,
     .risk = CorrectionClass::changes_results,
     .is_safe = sets_nothing,
     .wording = "renumbered ranks"},
    {.id = "timeout",
     .values = Values::durations,
     .is_safe = names_seconds,
     .wording = "a timeout of {to} in place of {from}"},
    {.id = "open-files", .values = Values::numbers, .needs_agent = true},
    {.id = "local-rank-flag", .values = Values::none},
    {.id = "tcp-store",
     .risk = CorrectionClass::slower,
     .needs_agent = true,
     .is_safe = names_endpoint,
     .wording = "a TCP store at {to} in place of the file"},
});

}  // namespace

std::span<const CorrectionKind> correction_kinds() { return kinds; }

const CorrectionKind* find_correction_kind(std::string_view id) {
  const auto* const found = std::ranges::find(kinds, id, &CorrectionKind::id);
  return found == kinds.end() ? nullptr : found;
}

bool is_plain_word(const std::string& text, std::string_view others) {
  constexpr std::size_t longest = 255;
  const auto is_plain = [&](char c) { return is_alnum(c) || others.find(c) != std::string_view::npos; };
  return !text.empty() && text.size() <= longest && text[0] != '-' && std::ranges::all_of(text, is_plain);
}

}  // namespace gpurun
