#pragma once

#include "base/line_buffer.hpp"
#include "model/job_spec.hpp"
#include "process/event_loop.hpp"
#include "process/helper_process.hpp"

namespace gpurun {

/// Starts a shell script on a node of the allocation, beside the job's step. Its $0 is this program.
HelperProcess start_on_node(const std::string& node, const JobSpec& job, const std::string& script);

/// Asks Slurm whether a silent node still starts processes, without holding up the loop.
///
/// srun may be slow, or refuse for reasons of its own. So a second node is asked the same, and the silent one
/// is lost only if that one answers and it does not.
class NodeQuestion {
 public:
  /// Throws a std::system_error if there are no descriptors left.
  NodeQuestion(EventLoop& loop, const JobSpec& job, const std::string& silent, const std::string& other);

  [[nodiscard]] const std::string& node() const { return node_; }
  [[nodiscard]] bool shows_loss() const { return is_late_ && !silent_.has_answered; }
  /// Time to ask again.
  [[nodiscard]] bool is_stale() const { return is_stale_; }

 private:
  struct Asked {
    HelperProcess srun;
    LineBuffer output;
    bool has_answered = false;
    EventLoop::Subscription reading;
  };

  void listen(Asked& asked);
  void on_others_answer();

  EventLoop& loop_;
  std::string node_;
  Seconds asked_at_ = monotonic_now();
  Asked silent_;
  Asked other_;
  bool is_late_ = false;
  bool is_stale_ = false;
  EventLoop::Subscription deadline_;
  EventLoop::Subscription expiry_;
};

}  // namespace gpurun
