#pragma once

#include "copies.hpp"
#include "meetings.hpp"

namespace gpurun::rendezvous {

/// What this machine and the ranks' calls add to the cause of a failed job, with a correction where
/// one is safe. Nothing if they add nothing.
std::optional<plugin::Finding> explain_failure(const plugin::Event& cause, const Meetings& meetings,
                                               const Copies& copies, plugin::Host& host);

/// A one-node c10d launcher that can't listen on its port joins whoever does, and waits. Set if that is
/// a stranger; it is a proof if the stranger runs no PyTorch and accepts no connection.
std::optional<plugin::Finding> stranger_on_port(const Launch& launch, const Copies& copies);

/// The harmless repair for a script whose usage message shows that it takes `taken` for the local rank.
std::optional<plugin::Finding> respell_local_rank(const plugin::Event& cause, const std::string& taken);

/// Set if the call's store file was there before the job began, which `job_start` gives in Unix time.
std::optional<plugin::Finding> stale_store_file(const Call& call, double job_start);

}  // namespace gpurun::rendezvous
