#include "run/run_loop.hpp"

#include "base/files.hpp"
#include "diagnosis/root_cause.hpp"
#include "process/inherited_state.hpp"
#include "process/stdin_guard.hpp"
#include "report/json_report.hpp"
#include "run/attempt.hpp"
#include "run/hook_runner.hpp"

namespace gpurun {
namespace {

/// A job that is about to fail gets its hook with the final report instead.
constexpr Seconds live_hook_delay = 10;

class RunLoop {
 public:
  RunLoop(const Policy& policy, DetectorCatalog& catalog, const Strings& command)
      : policy_(policy),
        context_{policy, catalog,  loop_,
                 inbox_, console_, [this](const Finding& finding) { on_finding(finding); }},
        spec_{.command = command, .env = current_environment()},
        run_{.command = command} {
    inbox_.on_other_child = [this](pid_t pid, int wait_status) { hooks_.on_child(pid, wait_status); };
  }

  int run() {
    while (attempt()) {
    }
    if (!policy_.report.empty()) {
      if (const int error = write_atomically(policy_.report, json_report(run_))) {
        say(console_.style().line(
            "warning", cat("cannot write the report to ", policy_.report, ": ", errno_text(error))));
      }
    }
    context_.wait_out([&] { return console_.is_idle(); });
    // A script that got the same Ctrl-C goes on to its next line unless its command died of it.
    if (died_of_interrupt_ && inbox_.stopped_from_terminal() && getpgid(getppid()) == getpgrp())
      die_of(SIGINT);
    return run_.exit_code;
  }

  [[nodiscard]] bool has_started_job() const { return started_job_; }

 private:
  void say(const std::string& message) { console_.say(message, std::exchange(mid_line_, false)); }

  /// Returns whether another follows.
  bool attempt() {
    AttemptResult result = [&] {
      Attempt running(context_, spec_, static_cast<int>(run_.attempts.size()) + 1);
      started_job_ = true;
      return running.run();
    }();
    mid_line_ = result.mid_line;
    died_of_interrupt_ = result.signal == SIGINT;
    result.record.corrections = spec_.corrections;
    AttemptRecord& record = run_.attempts.emplace_back(std::move(result.record));
    record_outcome(result, record);

    Decision decision;
    if (record.diagnosis.cause) {
      result.facts.stopped_from_outside = inbox_.stop_signal() != 0;
      decision = decide(policy_, spec_, *record.diagnosis.cause, result.facts, counts_);
      // Only now, since a job that is not started again leaves its input where it is.
      if (decision.retry && !policy_.observe && !stdin_.rewind()) {
        result.facts.stdin_rewound = false;
        decision = decide(policy_, spec_, *record.diagnosis.cause, result.facts, counts_);
      }
      record.action = describe_action(decision, result);
    }
    run_hooks(record);
    announce(record, decision, result);
    return decision.retry && !policy_.observe && prepare_retry(decision);
  }

  void record_outcome(const AttemptResult& result, AttemptRecord& record) {
    if (result.start_error != 0) {
      const bool missing = result.start_error == ENOENT || result.start_error == ENOTDIR;
      record.exit_code = missing ? exit_status::not_found : exit_status::not_executable;
      say(console_.style().line("error",
                                cat("cannot run ", spec_.command[0], ": ",
                                    missing ? "command not found" : errno_text(result.start_error))));
    }
    run_.exit_code = record.exit_code;
    run_.outcome = record.exit_code != 0      ? Outcome::failed
                   : run_.attempts.size() > 1 ? Outcome::repaired
                                              : Outcome::succeeded;
    if (inbox_.stop_signal() != 0 ||
        (record.diagnosis.cause && record.diagnosis.cause->cause == "scheduler.stopped"))
      run_.outcome = Outcome::interrupted;
    if (result.killed) run_.outcome = Outcome::killed;
    if (result.write_error != 0 && !std::exchange(lost_output_, true)) {
      say(console_.style().line(
          "error", cat("some of the job's output could not be written: ", errno_text(result.write_error))));
    }
    if (lost_output_ && run_.exit_code == 0) run_.exit_code = exit_status::own_error;
  }

  [[nodiscard]] std::string describe_action(const Decision& decision, const AttemptResult& result) const {
    std::string ended = result.killed ? "ended the job" : "";
    if (!decision.retry && decision.reason.empty()) return ended;
    const std::string next =
        cat("(attempt ", run_.attempts.size() + 1, " of ", policy_.max_attempts, ")",
            decision.backoff > 0 ? " in " + format_duration(decision.backoff) : "", decision.reason);
    const std::string rest = !decision.retry   ? "no retry: " + decision.reason
                             : policy_.observe ? cat("would retry ", next, ", but the policy only observes")
                                               : "retrying " + next;
    return cat(ended, ended.empty() ? "" : "; ", rest);
  }

  void announce(const AttemptRecord& record, const Decision& decision, const AttemptResult& result) {
    if (!record.diagnosis.cause) {
      if (run_.outcome == Outcome::repaired) announce_repair();
      return;
    }
    // `job | head` and Ctrl-C are the user's own doing, and end quietly without gpurun too.
    if ((result.facts.reader_left && record.exit_code == exit_status::signal_base + SIGPIPE) ||
        inbox_.stopped_from_terminal())
      return;
    Finding cause = *record.diagnosis.cause;
    if (decision.retry && describe_launch(spec_).runs_script)
      cause.notes.emplace_back("the script's earlier lines run again");
    if (!decision.retry && !spec_.corrections.empty())
      cause.notes.push_back("this attempt ran with " + corrections_in_force());
    say(console_.style().finding(
        cause, {.attempt = record.number, .action = record.action, .offers = decision.offers}));
  }

  [[nodiscard]] std::string corrections_in_force() const {
    Strings changes;
    for (const auto& correction : spec_.corrections) changes.push_back(describe(correction));
    return join(changes, " and ");
  }

  /// The diagnosis may be thousands of lines up by now.
  void announce_repair() {
    Finding summary{.summary = cat("the job succeeded on attempt ", run_.attempts.size(),
                                   spec_.corrections.empty() ? "" : ", with ", corrections_in_force())};
    for (std::size_t i = 0; i + 1 < run_.attempts.size(); ++i) {
      const auto& cause = run_.attempts[i].diagnosis.cause;
      const bool corrected = run_.attempts[i + 1].corrections.size() > run_.attempts[i].corrections.size();
      if (corrected && cause && !cause->advice.empty())
        summary.advice.push_back("to make it permanent, " + cause->advice[0]);
    }
    say(console_.style().finding(summary, {.severity = "note"}));
  }

  bool prepare_retry(const Decision& decision) {
    ++counts_[decision.entry];
    const auto stopped = [&] { return inbox_.stop_signal() != 0; };
    context_.wait_out([&] { return console_.is_idle(); });
    loop_.run_until(stopped, decision.backoff);
    inbox_.collect();
    if (stopped()) {
      run_.outcome = Outcome::interrupted;
      return false;
    }
    spec_ = decision.next;
    return true;
  }

  /// An `annotate` entry's hook is the one way to hear of an error that the job survives.
  void on_finding(const Finding& finding) {
    const PolicyEntry& entry = policy_.entry_for(finding.cause);
    const bool is_news = finding.role >= Role::exception || finding.urgency != Urgency::none;
    if (entry.run.empty() || entry.action != Action::annotate || !is_news || live_hooks_.contains(&entry))
      return;
    live_hooks_[&entry] = loop_.after(live_hook_delay, [this, &entry, finding] {
      RunRecord so_far = run_;
      so_far.outcome = Outcome::running;
      so_far.attempts.push_back({.number = static_cast<int>(run_.attempts.size()) + 1,
                                 .diagnosis = {finding, {}},
                                 .corrections = spec_.corrections});
      complete(*so_far.attempts.back().diagnosis.cause);
      hooks_.start(entry, json_report(so_far));
      live_hooks_[&entry].reset();
    });
  }

  void run_hooks(const AttemptRecord& record) {
    std::set<const PolicyEntry*> due;
    if (record.diagnosis.cause) due.insert(&policy_.entry_for(record.diagnosis.cause->cause));
    for (const auto& [entry, timer] : std::exchange(live_hooks_, {})) {
      if (timer) due.insert(entry);
      if (!timer) due.erase(entry);
    }
    for (const PolicyEntry* entry : due) {
      if (!entry->run.empty()) hooks_.start(*entry, json_report(run_));
    }
    if (!context_.wait_out([&] { return hooks_.is_idle(); })) hooks_.cancel();
  }

  const Policy& policy_;
  StdinGuard stdin_;
  EventLoop loop_;
  SignalInbox inbox_{loop_};
  Console console_{loop_.waker()};
  HookRunner hooks_{loop_, console_};
  RunContext context_;
  JobSpec spec_;
  RunRecord run_;
  RetryCounts counts_;
  /// An entry without a timer has run its hook in this attempt.
  std::map<const PolicyEntry*, EventLoop::Subscription> live_hooks_;
  bool started_job_ = false;
  bool mid_line_ = false;
  bool lost_output_ = false;
  bool died_of_interrupt_ = false;
};

/// Being out of descriptors or processes must not cost the job.
int run_unsupervised(const Strings& command, const std::string& why) {
  write_all(STDERR_FILENO, MessageStyle::for_descriptor(STDERR_FILENO)
                               .line("warning", cat("running the job unsupervised: ", why)));
  std::vector<char*> argv;
  for (const auto& word : command) argv.push_back(const_cast<char*>(word.c_str()));
  argv.push_back(nullptr);
  InheritedState::get().restore();
  execvp(argv[0], argv.data());
  return errno == ENOENT ? exit_status::not_found : exit_status::not_executable;
}

}  // namespace

int run_job(const Policy& policy, DetectorCatalog& catalog, const Strings& command) {
  std::optional<RunLoop> loop;
  try {
    return loop.emplace(policy, catalog, command).run();
  } catch (const std::exception& error) {
    if (loop && loop->has_started_job()) throw;
    loop.reset();
    return run_unsupervised(command, error.what());
  }
}

}  // namespace gpurun
