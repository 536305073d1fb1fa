#include "slurm/node_question.hpp"

#include "base/locations.hpp"

namespace gpurun {
namespace {

constexpr Seconds least_patience = 4;
constexpr Seconds life_of_an_answer = 30;

}  // namespace

HelperProcess start_on_node(const std::string& node, const JobSpec& job, const std::string& script) {
  return {{find_program(job.command[0], job.env).value_or("/srun"), "--nodes=1", "--ntasks=1",
           "--nodelist=" + node, "--overlap", "--input=none", "--mpi=none", "/bin/sh", "-c", script,
           own_executable()},
          job.env};
}

NodeQuestion::NodeQuestion(EventLoop& loop, const JobSpec& job, const std::string& silent,
                           const std::string& other)
    : loop_(loop),
      node_(silent),
      silent_{start_on_node(silent, job, "echo answered")},
      other_{start_on_node(other, job, "echo answered")},
      expiry_(loop.after(life_of_an_answer, [this] { is_stale_ = true; })) {
  listen(silent_);
  listen(other_);
}

/// By its output, since the loop collects every child's exit status.
void NodeQuestion::listen(Asked& asked) {
  if (asked.srun.output() < 0) return;
  asked.reading = loop_.watch(asked.srun.output(), [this, &asked] {
    if (!asked.output.read_from(asked.srun.output())) asked.reading.reset();
    while (const auto line = asked.output.next()) {
      if (!line->ends_with("answered")) continue;
      asked.has_answered = true;
      if (&asked == &other_) on_others_answer();
    }
  });
}

void NodeQuestion::on_others_answer() {
  if (silent_.srun.output() < 0) return;  // It was never asked.
  // As long again as the other took, and a little more.
  const Seconds patience = monotonic_now() - asked_at_ + least_patience;
  deadline_ = loop_.after(patience, [this] { is_late_ = true; });
  expiry_ = loop_.after(patience + life_of_an_answer, [this] { is_stale_ = true; });
}

}  // namespace gpurun
