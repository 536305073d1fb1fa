#pragma once

#include <map>
#include <vector>

#include "base/text.hpp"
#include "cluster/message.hpp"

namespace gpurun {

/// The verdict on the members' reports, of which the one with the greatest `age` is the earliest.
/// `interface` is member 0's towards the others.
Message merge_reports(std::vector<Message> reports, int members, const std::string& interface);

/// Proof that the ranks wait on different files of one name, if every rank of the world is among them.
/// `waits` is by member. `address` is member 0's, for the store that could take the file's place.
std::optional<Finding> prove_unshared_file(const std::map<int, Fields>& waits, const std::string& address);

/// "a", "a and b", "a, b, c and 5 more"
std::string some_of(const Strings& names);

}  // namespace gpurun
