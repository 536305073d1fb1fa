#pragma once

#include <map>
#include <vector>

#include "base/text.hpp"
#include "cluster/message.hpp"

namespace gpurun {

/// The verdict on the members' reports, of which the one with the greatest `age` is the earliest.
/// `interface` is the coordinator's towards the others.
Message merge_reports(std::vector<Message> reports, int members, const std::string& interface);

/// "a", "a and b", "a, b, c and 5 more"
std::string some_of(const Strings& names);

}  // namespace gpurun
