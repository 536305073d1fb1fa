#pragma once

#include "run/job_inspection.hpp"
#include "run/run_context.hpp"
#include "run/side_logs.hpp"
#include "run/stranding.hpp"

namespace gpurun {

/// All that is seen of one attempt, and the diagnosis that follows from it. When a launcher in a script
/// starts again, the job goes on under a new one.
class Observation {
 public:
  Observation(const RunContext& context, const JobSpec& spec, int number, const std::string& scratch_folder);
  ~Observation() { detection_->close(); }
  Observation(const Observation&) = delete;
  Observation& operator=(const Observation&) = delete;

  [[nodiscard]] const std::shared_ptr<Detection>& detection() const { return detection_; }
  [[nodiscard]] const Launch& launch() const { return launch_; }
  [[nodiscard]] const RankRegistry& ranks() const { return ranks_; }
  [[nodiscard]] Seconds now() const { return detection_->now(); }
  [[nodiscard]] bool is_stranded() { return stranding_.is_stranded(now()); }

  void on_record(const Event& record);
  /// The ranks that this proof is about were ended, and the job went on. It may yet fail for another reason.
  void note_ended_group(const Finding& proof) { ended_proofs_.insert(proof.order); }

  struct End {
    pid_t first_process = 0;
    int wait_status = 0;
    /// Why gpurun ended it.
    std::optional<Finding> kill_reason;
    /// When it did so for another member's failure.
    std::optional<Seconds> stranded_at;
    Seconds time = 0;
    bool has_started_ranks = false;
  };
  /// Whether the records show ranks or nodes beyond those that the first process is or started.
  [[nodiscard]] bool is_part_of_job(const End& end) const {
    return ranks_.shows_outside_ranks(end.has_started_ranks ? 0 : end.first_process);
  }
  /// The diagnosis, and all facts that follow from what was seen.
  AttemptResult conclude(const End& end);
  /// After `conclude`: some finding is a rank's.
  [[nodiscard]] bool has_heard_of_a_rank() const { return has_heard_of_a_rank_; }

 private:
  void poll_nccl_logs();
  void diagnose(const End& end, AttemptResult& result);
  void add_facts(const End& end, AttemptResult& result) const;

  const RunContext& context_;
  int number_;
  JobSpec spec_;
  Launch launch_;
  OomCounter oom_counter_;
  std::shared_ptr<Detection> detection_;
  RankRegistry ranks_;
  Stranding stranding_;
  SideLogs side_logs_;
  std::set<std::uint64_t> ended_proofs_;
  bool has_heard_of_a_rank_ = false;
  EventLoop::Subscription nccl_timer_;
};

}  // namespace gpurun
