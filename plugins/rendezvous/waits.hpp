#pragma once

#include "meetings.hpp"

namespace gpurun::rendezvous {

/// The longest that any launcher or rank has been waiting to meet the others.
double longest_wait(const Meetings& meetings);

/// Says who has joined that longest wait, where, and what is found there. It may take two seconds.
plugin::Finding describe_wait(const Meetings& meetings, plugin::Host& host);
/// The same from the records alone, for a job whose store may have gone by now.
plugin::Finding recall_wait(const Meetings& meetings, plugin::Host& host);

/// If ranks wait on a store file that only this host sees: `key=value` lines, from which member 0 can
/// prove that the other hosts' ranks wait on other files.
std::string describe_local_store(const Meetings& meetings);

}  // namespace gpurun::rendezvous
