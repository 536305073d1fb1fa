#include "diagnosis/root_cause.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <utility>

#include "base/text.hpp"
#include "model/causes.hpp"

namespace gpurun {
namespace {

using Candidates = std::vector<const Finding*>;
using Test = std::function<bool(const Finding&)>;

bool shows_failure(const Finding& finding) { return finding.role > Role::hint; }
bool is_primary(const Finding& finding) { return finding.role >= Role::crash; }
bool still_stands(const Finding& finding) { return finding.fatal || finding.survival == Survival::no; }
Test has_role(Role role) {
  return [role](const Finding& finding) { return finding.role == role; };
}

/// Stamps have no year, so those of one job are taken to be less than half a year apart.
bool is_earlier_stamp(double a, double b) {
  constexpr double half_a_year = 183 * 86'400.0;
  return std::abs(a - b) < half_a_year ? a < b : a > b;
}

bool comes_before(const Finding& a, const Finding& b) {
  const bool separate_files =
      !a.evidence.empty() && !b.evidence.empty() && a.evidence[0].source != b.evidence[0].source;
  if (separate_files && a.stamp && b.stamp && a.stamp != b.stamp) return is_earlier_stamp(*a.stamp, *b.stamp);
  return a.order < b.order;
}

const Finding* first_of(const Candidates& candidates, const Test& test) {
  const Finding* first = nullptr;
  for (const Finding* finding : candidates) {
    if (test(*finding) && (first == nullptr || comes_before(*finding, *first))) first = finding;
  }
  return first;
}

/// Whether a later line of the same exception chain says more than the best so far.
bool outranks_in_chain(const Finding& later, const Finding& best) {
  if (later.role == Role::error) return best.role != Role::error;
  if (best.is_wrapper && later.role == Role::exception) return true;
  // A consequence raised while cleaning up after the user's own exception is no improvement on it.
  if (best.role == Role::exception)
    return later.role == Role::vague || later.role == Role::crash || later.role == Role::stop;
  return best.role == Role::outcome && later.role != Role::exception && later.role != Role::outcome;
}

/// One finding for each chain of exceptions, in the place of the chain's first.
std::vector<Finding> merge_chains(const std::vector<Finding>& findings) {
  std::vector<Finding> merged;
  for (const Finding& finding : findings) {
    const auto head = std::ranges::find_if(merged, [&](const Finding& other) {
      return finding.chain != 0 && other.chain == finding.chain && shows_failure(other) &&
             shows_failure(finding);
    });
    if (head == merged.end()) {
      merged.push_back(finding);
    } else if (outranks_in_chain(finding, *head)) {
      const Finding outranked = std::exchange(*head, finding);
      head->order = outranked.order;
      if (outranked.sequel) head->sequel = outranked.sequel;
      if (head->frame.empty()) head->frame = outranked.frame;
      if (outranked.is_wrapper && !outranked.evidence.empty())
        head->evidence.push_back(outranked.evidence[0]);
    } else if (finding.role == Role::exception && !finding.evidence.empty()) {
      head->evidence.resize(std::min<std::size_t>(head->evidence.size(), 1));
      head->evidence.push_back(finding.evidence[0]);
      if (head->frame.empty()) head->frame = finding.frame;
    }
  }
  return merged;
}

/// Tools such as conda print `SomeError: …` in a script that then goes on.
bool is_only_printed(const Finding& finding) {
  return finding.role == Role::exception && finding.chain != 0 && !finding.has_traceback && !finding.fatal &&
         !finding.rank;
}

const Finding* first_primary(const Candidates& standing) {
  const Finding* first = first_of(standing, is_primary);
  if (first == nullptr) return nullptr;
  const auto* raised = first_of(
      standing, [](const Finding& other) { return other.has_traceback && other.role >= Role::exception; });
  if (is_only_printed(*first) && raised != nullptr) first = raised;
  // An exception that ended its process beats an error that was only printed, unless some rank died
  // without an exception, which that error may be the reason for.
  const auto* fatal =
      first_of(standing, [](const Finding& other) { return other.fatal && is_primary(other); });
  const auto* death = first_of(
      standing, [](const Finding& other) { return other.role == Role::crash || other.role == Role::abort; });
  if (fatal != nullptr &&
      (first->role == Role::exception || (death == nullptr && fatal->role != Role::vague)))
    first = fatal;
  const Finding* specific = first_of(standing, has_role(Role::error));
  return first->role == Role::vague && specific != nullptr ? specific : first;
}

const Finding* first_secondary(const Candidates& standing) {
  const Finding* consequence = first_of(standing, has_role(Role::consequence));
  // A rank that aborted without a word is the cause of the others' errors, not another victim.
  const Finding* silent_abort = first_of(standing, [&](const Finding& abort) {
    return abort.role == Role::abort && first_of(standing, [&](const Finding& other) {
                                          return other.role == Role::consequence &&
                                                 (!other.rank || !abort.rank || other.rank == abort.rank ||
                                                  other.also_ranks.contains(*abort.rank));
                                        }) == nullptr;
  });
  return silent_abort != nullptr ? silent_abort : consequence;
}

const Finding* last_words_among(const Candidates& all) {
  const Finding* const final =
      first_of(all, [](const Finding& f) { return f.is_last_words && still_stands(f); });
  return final != nullptr ? final : first_of(all, [](const Finding& f) {
    return f.is_last_words && f.survival == Survival::likely;
  });
}

/// So that the last words are no part of the finding's own message.
bool comes_well_after(const Finding* words, const Finding& finding) {
  constexpr std::uint64_t longest_message = 20;
  return words != nullptr && still_stands(*words) && !finding.evidence.empty() &&
         words->evidence[0].source == finding.evidence[0].source &&
         words->evidence[0].line > finding.evidence[0].line + longest_message;
}

/// A signal says only how the program ended. Before an abort, its last words say why.
void add_last_words(Finding& cause, const Candidates& all) {
  const Finding* const words = last_words_among(all);
  // A program that is missing may have failed to build just before.
  const bool is_refusal = cause.role == Role::exception && cause.chain == 0 && !cause.evidence.empty();
  if (is_refusal && words != nullptr && traits_of(words->cause).is_bug &&
      words->evidence[0].line < cause.evidence[0].line)
    cause.evidence.insert(cause.evidence.end(), words->evidence.begin(), words->evidence.end());
  const bool says_little = cause.role == Role::abort || cause.role == Role::crash || cause.role == Role::stop;
  if (words == nullptr || !still_stands(*words) || !says_little || cause.chain != 0) return;
  // What a script runs after an abort has no part in it.
  if (traits_of(words->cause).is_stop || (cause.role == Role::abort && comes_well_after(words, cause)))
    return;
  cause.evidence.insert(cause.evidence.end(), words->evidence.begin(), words->evidence.end());
  if (cause.role != Role::abort) return;
  cause.summary = words->summary;
  cause.advice.clear();
  cause.is_last_words = true;
  if (words->cause != "unknown") cause.cause = words->cause;
}

const Finding* choose(const Candidates& all) {
  if (const auto* acted_on = first_of(all, [](const Finding& f) { return f.urgency >= Urgency::overdue; }))
    return acted_on;
  Candidates standing = all;
  std::erase_if(standing, [](const Finding* finding) { return !still_stands(*finding); });

  const Finding* best = first_primary(standing);
  if (best == nullptr) best = first_secondary(standing);
  const Finding* stop = first_of(standing, has_role(Role::stop));
  if (stop != nullptr && (best == nullptr || best->role == Role::abort || comes_before(*stop, *best)))
    return stop;
  // The job ran on until its time was up.
  if (stop != nullptr && is_only_printed(*best) && !stop->explains.empty()) return stop;
  const Finding* const words = last_words_among(all);
  if (best != nullptr) return is_only_printed(*best) && comes_well_after(words, *best) ? words : best;

  if (first_of(standing, has_role(Role::outcome)) == nullptr) return nullptr;
  const auto doubtful = std::ranges::find_if(all.rbegin(), all.rend(), [](const Finding* finding) {
    return finding->survival == Survival::likely && finding->role >= Role::consequence;
  });
  const Finding* const verdict =
      first_of(standing, [](const Finding& f) { return f.role == Role::outcome && !f.is_last_words; });
  if (verdict == nullptr) return words;
  // The word that the job failed brings back an error that seemed survived.
  if (doubtful != all.rend()) return *doubtful;
  // A rank that tells of SIGTERM got it from the launcher, after another had failed.
  return words != nullptr && !traits_of(words->cause).is_stop ? words : verdict;
}

bool explains(const Finding& reason, const Finding& cause) {
  if (reason.order == cause.order || !still_stands(reason)) return false;
  return std::ranges::any_of(reason.explains, [&](const std::string& pattern) {
    // A trailing `?` limits the pattern to findings that name no cause of their own.
    if (pattern.ends_with('?'))
      return cause.role != Role::error && glob_matches(pattern.substr(0, pattern.size() - 1), cause.cause);
    return glob_matches(pattern, cause.cause);
  });
}

void add_explanations(Finding& cause, const Candidates& all) {
  const auto takes_over = [&](const Finding& f) { return !f.summary.empty() && explains(f, cause); };
  const Finding* reason =
      first_of(all, [&](const Finding& f) { return takes_over(f) && f.cause != cause.cause; });
  if (reason == nullptr) reason = first_of(all, takes_over);
  if (reason != nullptr && cause.urgency < Urgency::overdue) {
    const Finding symptom = std::exchange(cause, *reason);
    const bool same_rank = symptom.role != Role::consequence &&
                           (!cause.rank || !shows_failure(cause) || cause.rank == symptom.rank);
    if (same_rank) {
      cause.rank = symptom.rank;
      cause.pid = symptom.pid;
      cause.also_ranks = symptom.also_ranks;
      if (!symptom.frame.empty()) cause.frame = symptom.frame;
      if (!symptom.host.empty()) cause.host = symptom.host;
    }
    cause.time = symptom.time;
    cause.role = Role::error;
    if (cause.corrections.empty() && cause.cause == symptom.cause) cause.corrections = symptom.corrections;
    if (!symptom.evidence.empty() &&
        (cause.evidence.empty() || cause.evidence[0].text != symptom.evidence[0].text)) {
      cause.evidence.insert(reason->role == Role::clue ? cause.evidence.begin() : cause.evidence.end(),
                            symptom.evidence[0]);
    }
  }
  for (const Finding* clue : all) {
    if (!clue->summary.empty() || !explains(*clue, cause)) continue;
    if (!cause.rank && clue->captures.contains("rank")) cause.rank = clue->rank;
    for (const auto& note : clue->notes) {
      if (std::ranges::count(cause.notes, note) == 0) cause.notes.push_back(note);
    }
  }
}

/// A job that hangs after its error holds its nodes until the scheduler ends it, which its owner should know.
/// An error that was only printed may not have ended it at all.
void add_stop(Finding& cause, const Candidates& all) {
  const Finding* const stop = first_of(all, [&](const Finding& f) {
    return f.role == Role::stop && still_stands(f) && !f.evidence.empty() &&
           (!f.explains.empty() || (cause.chain == 0 && contains(f.evidence[0].text, "*** JOB ")));
  });
  if (stop == nullptr || cause.role < Role::exception || cause.urgency != Urgency::none) return;
  cause.evidence.push_back(stop->evidence[0]);
  cause.notes.push_back("the job did not end there: " + stop->summary);
}

/// An error may be told twice, and only once with its process: by Slurm and srun, by a kernel and PyTorch, or
/// by a logger and mp.spawn.
void add_process_of_repeat(Finding& cause, const Candidates& all) {
  const Finding* const named = first_of(all, [&](const Finding& other) {
    const bool is_repeat =
        other.captures.contains("host") || (!other.frame.empty() && other.frame == cause.frame) ||
        (cause.chain == 0 && other.has_traceback && other.role >= Role::vague && other.also_ranks.empty());
    return other.cause == cause.cause && other.role >= Role::exception && other.rank && is_repeat &&
           still_stands(other);
  });
  if (cause.rank || named == nullptr) return;
  cause.rank = named->rank;
  if (!named->host.empty()) cause.host = named->host;
}

bool quotes(const Finding& finding, const Evidence& line) {
  return std::ranges::count(finding.evidence, line.text, &Evidence::text) > 0;
}

/// The first word of a signal says little, so the reader gets the last as well.
void add_last_of_its_kind(Finding& cause, const Candidates& all) {
  if (cause.role > Role::crash || cause.role < Role::consequence || cause.evidence.empty()) return;
  const auto last = std::ranges::find_if(all.rbegin(), all.rend(), [&](const Finding* other) {
    return other->cause == cause.cause && shows_failure(*other) && still_stands(*other) &&
           !other->evidence.empty() && other->evidence[0].line > 0 && !quotes(cause, other->evidence[0]);
  });
  if (last != all.rend()) cause.evidence.push_back((*last)->evidence[0]);
}

void add_victims(Finding& cause, const Candidates& all) {
  if (!is_primary(cause) || !cause.rank) return;
  for (const Finding* other : all) {
    if (other->role != Role::consequence || !still_stands(*other)) continue;
    if (other->rank) cause.victims.insert(*other->rank);
    cause.victims.insert(other->also_ranks.begin(), other->also_ranks.end());
  }
  drop_culprits_from_victims(cause);
}

bool is_about_python(const std::string& advice) {
  return any_glob_matches({"*python*", "*torch*", "*data loader*", "*batch size*", "*local_rank*", "*pip *"},
                          to_lower(advice));
}

}  // namespace

Diagnosis without_cause(const std::vector<Finding>& findings) {
  Diagnosis diagnosis;
  for (const Finding& finding : merge_chains(findings)) {
    if (finding.role == Role::clue || finding.role == Role::outcome) continue;
    complete(diagnosis.findings.emplace_back(finding));
  }
  return diagnosis;
}

Diagnosis find_root_cause(const std::vector<Finding>& findings) {
  const std::vector<Finding> merged = merge_chains(findings);
  Candidates all;
  for (const Finding& finding : merged) all.push_back(&finding);
  Diagnosis diagnosis = without_cause(findings);
  const Finding* const chosen = choose(all);
  if (chosen == nullptr) return diagnosis;

  Finding cause = *chosen;
  add_explanations(cause, all);
  add_last_words(cause, all);
  add_stop(cause, all);
  add_process_of_repeat(cause, all);
  const auto& sequel = cause.sequel ? cause.sequel : chosen->sequel;
  if (sequel && !quotes(cause, *sequel)) cause.evidence.push_back(*sequel);
  add_last_of_its_kind(cause, all);
  add_victims(cause, all);
  std::erase_if(diagnosis.findings,
                [&](const Finding& f) { return f.order == chosen->order || f.order == cause.order; });
  diagnosis.cause = std::move(cause);
  return diagnosis;
}

void drop_culprits_from_victims(Finding& cause) {
  if (cause.rank) cause.victims.erase(*cause.rank);
  for (const int rank : cause.also_ranks) cause.victims.erase(rank);
}

void refine(Finding& cause, const Finding& refinement) {
  if (refinement.cause != cause.cause) {
    cause.cause = refinement.cause;
    cause.summary.clear();
    cause.advice.clear();
    cause.corrections.clear();
  }
  if (!refinement.summary.empty()) cause.summary = refinement.summary;
  if (refinement.rank) cause.rank = refinement.rank;
  if (!refinement.host.empty()) cause.host = refinement.host;
  if (!refinement.frame.empty()) cause.frame = refinement.frame;
  if (!refinement.details.empty()) cause.details = refinement.details;
  if (!refinement.advice.empty()) cause.advice = refinement.advice;
  if (!refinement.corrections.empty()) cause.corrections = refinement.corrections;
  cause.evidence.insert(cause.evidence.end(), refinement.evidence.begin(), refinement.evidence.end());
  cause.notes.insert(cause.notes.end(), refinement.notes.begin(), refinement.notes.end());
}

void complete(Finding& finding) {
  const CauseInfo* const info = find_cause(finding.cause);
  if (finding.summary.empty()) finding.summary = info == nullptr ? finding.cause : info->meaning;
  if (info == nullptr) return;
  const bool is_native = finding.is_native && !info->native_fix.empty();
  if (is_native) std::erase_if(finding.advice, is_about_python);
  const bool speaks_for_itself =
      info->traits.is_bug || (finding.is_last_words && !finding.cause.starts_with("memory."));
  if (finding.advice.empty() && !speaks_for_itself)
    finding.advice.emplace_back(is_native ? info->native_fix : info->fix);
}

}  // namespace gpurun
