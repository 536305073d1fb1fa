#pragma once

#include "meetings.hpp"

namespace gpurun::rendezvous {

/// The longest that any launcher or rank has been waiting to meet the others.
double longest_wait(const Meetings& meetings);

/// Says who has joined that longest wait, where, and what is found there. It may take two seconds.
plugin::Finding describe_wait(const Meetings& meetings, plugin::Host& host);
/// The same from the records alone, for a job whose store may have gone by now.
plugin::Finding recall_wait(const Meetings& meetings, plugin::Host& host);

/// The call that has waited longest; null if none waits.
const Call* longest_call(const Meetings& meetings);

}  // namespace gpurun::rendezvous
