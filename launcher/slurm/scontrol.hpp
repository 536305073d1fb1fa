#pragma once

#include "base/text.hpp"

namespace gpurun {

/// Each returns what went wrong, or nothing.
std::string requeue_job(const std::string& job);
/// For a job that waits in the queue. The nodes that it excludes already stay so.
std::string exclude_node(const std::string& job, const std::string& node);
std::string drain_node(const std::string& node, const std::string& reason);
std::string comment_on_job(const std::string& job, const std::string& comment);

}  // namespace gpurun
