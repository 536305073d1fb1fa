#pragma once

#include "check/checklist.hpp"
#include "cli/arguments.hpp"
#include "detect/detector_catalog.hpp"

namespace gpurun {

/// The policy in force and its detectors, checked. Throws a UserError.
struct Configuration {
  explicit Configuration(const PolicySources& sources);
  static Configuration from(const Arguments& arguments);

  Policy policy;
  DetectorCatalog catalog;
};

/// Each returns gpurun's exit status, or throws a UserError.
int run_command(const Arguments& arguments);
int arch_command(const Arguments& arguments);
int check_command(const Arguments& arguments);
int diagnose_command(const Arguments& arguments);
int explain_command(const Arguments& arguments);
int help_command(const Arguments& arguments);
int history_command(const Arguments& arguments);
int report_command(const Arguments& arguments);
int plugins_command(const Arguments& arguments);
int policy_command(const Arguments& arguments);
int slurm_command(const Arguments& arguments);
int stacks_command(const Arguments& arguments);
int status_command(const Arguments& arguments);
int top_command(const Arguments& arguments);

/// Tells of an error of gpurun's own in one of Slurm's hooks, which must not fail for it.
void excuse_slurm_hook(const std::string& hook, const std::exception& error);

/// A check's warnings and errors, styled for `fd`.
std::string spell_findings(const Checklist& list, int fd);

/// gpurun's `main`, without the program's name.
int dispatch(const Strings& words);

/// Writes to stdout. Throws a UserError if that fails, unless the reader has left.
void print(const std::string& text);
void warn(const std::string& text);

}  // namespace gpurun
