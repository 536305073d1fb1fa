#pragma once

#include "meetings.hpp"

namespace gpurun::rendezvous {

/// The longest that any launcher or rank has been waiting to meet the others.
double longest_wait(const Meetings& meetings);

/// Says who has joined that longest wait, where, and what is found there. It may take two seconds.
plugin::Finding describe_wait(const Meetings& meetings, plugin::Host& host);

}  // namespace gpurun::rendezvous
