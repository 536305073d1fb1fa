#pragma once

#include "state/job_state.hpp"

namespace gpurun {

// What the agents' records add to the findings.

/// Where no launcher says how ranks ended: adds one that went without a word before the others lost it.
void add_vanished_rank(const JobState& state, std::vector<Finding>& findings);

/// Where the launcher did not say whose death ended the job: blames the rank that vanished first.
void name_vanished_rank(const JobState& state, Diagnosis& diagnosis);

/// Adds the rank and the host, and marks an error that the job is known to have survived.
void add_rank_evidence(const JobState& state, Finding& finding);

/// Adds to the cause's victims every other rank that failed without an error of its own.
void add_silent_victims(const JobState& state, Diagnosis& diagnosis);

}  // namespace gpurun
