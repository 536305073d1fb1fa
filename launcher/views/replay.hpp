#pragma once

#include "config/policy.hpp"
#include "views/message.hpp"

namespace gpurun {

/// What gpurun would have done about a saved log, by the decisions of a live run. Nothing is run.
/// `findings` are in order of arrival.
std::string replay(const Policy& policy, const JobSpec& job, const std::vector<Finding>& findings,
                   const Diagnosis& diagnosis, const MessageStyle& style);

}  // namespace gpurun
