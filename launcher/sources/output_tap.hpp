#pragma once

#include <mutex>

#include "detect/detection.hpp"
#include "process/job_output.hpp"

namespace gpurun {

/// Leads the job's output to whichever detection is at work. Any thread may use it.
class OutputTap : public std::enable_shared_from_this<OutputTap> {
 public:
  explicit OutputTap(std::shared_ptr<Detection> detection) : detection_(std::move(detection)) {}

  JobOutput::ObserverFactory observers() {
    return [tap = shared_from_this()](const std::string& name, bool numbered) -> Relay::Observer {
      return [tap, index = tap->add({.name = name, .numbered = numbered})](std::string_view bytes) {
        std::unique_lock lock(tap->mutex_);
        const auto detection = tap->detection_;
        const int stream = tap->streams_[index].second;
        lock.unlock();
        detection->feed(stream, bytes);
      };
    };
  }

  void switch_to(std::shared_ptr<Detection> detection) {
    const std::lock_guard lock(mutex_);
    detection_ = std::move(detection);
    for (auto& [source, stream] : streams_) stream = detection_->open_stream(source);
  }

 private:
  std::size_t add(const TextSource& source) {
    const std::lock_guard lock(mutex_);
    streams_.emplace_back(source, detection_->open_stream(source));
    return streams_.size() - 1;
  }

  std::mutex mutex_;
  std::shared_ptr<Detection> detection_;
  std::vector<std::pair<TextSource, int>> streams_;
};

}  // namespace gpurun
