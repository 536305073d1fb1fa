#include "agent/job_environment.hpp"

#include <nlohmann/json.hpp>
#include <set>

#include "base/files.hpp"
#include "base/locations.hpp"
#include "launchers/forwarding.hpp"

namespace gpurun {
namespace {

bool user_chose_nccl_logging(const JobSpec& job) {
  if (job.env.contains("NCCL_DEBUG") || job.env.contains("NCCL_DEBUG_FILE")) return true;
  // The environment would beat NCCL's own configuration files.
  const Strings files{job.variable("NCCL_CONF_FILE"), job.variable("HOME") + "/.nccl.conf", "/etc/nccl.conf"};
  return std::ranges::any_of(
      files, [](const std::string& file) { return contains(read_file(file).value_or(""), "NCCL_DEBUG"); });
}

std::string spell_corrections(const std::vector<Correction>& corrections) {
  auto all = nlohmann::json::array();
  for (const auto& correction : corrections) {
    if (!correction.host.empty()) continue;
    auto env = nlohmann::json::object();
    for (const auto& [name, value] : correction.env)
      env[name] = value ? nlohmann::json(*value) : nlohmann::json();
    all.push_back({{"id", correction.id}, {"from", correction.from}, {"to", correction.to}, {"env", env}});
  }
  return all.dump(-1, ' ', true, nlohmann::json::error_handler_t::replace);
}

std::map<std::string, std::string> job_environment(const JobSpec& job, const Additions& additions) {
  auto env = job.env;
  env["GPURUN_ATTEMPT"] = cat(additions.attempt);
  if (!additions.nccl_log_folder.empty() && !user_chose_nccl_logging(job)) {
    env["NCCL_DEBUG"] = "WARN";
    env["NCCL_DEBUG_FILE"] = additions.nccl_log_folder + "/nccl.%h.%p.log";
  }
  const std::string folder = agent_folder();
  if (additions.agent_socket.empty() || contains(folder, ":") || !path_exists(folder + "/sitecustomize.py"))
    return env;
  const std::string path = job.variable("PYTHONPATH");
  env["PYTHONPATH"] = path.empty() ? folder : cat(folder, ":", path);
  env["GPURUN_AGENT_SOCKET"] = additions.agent_socket;
  if (!job.corrections.empty()) env["GPURUN_CORRECTIONS"] = spell_corrections(job.corrections);
  return env;
}

}  // namespace

JobSpec with_additions(const JobSpec& job, const Additions& additions) {
  JobSpec started{job.command, job_environment(job, additions), job.corrections};
  if (job.corrections.empty()) return started;
  std::set<std::string> needed{"GPURUN_ATTEMPT"};
  if (started.env.contains("GPURUN_CORRECTIONS"))
    needed.insert({"GPURUN_CORRECTIONS", "GPURUN_AGENT_SOCKET", "PYTHONPATH"});
  for (const auto& correction : job.corrections) {
    for (const auto& [name, value] : correction.env) {
      if (value) needed.insert(name);
    }
  }
  forward_variables(started, {needed.begin(), needed.end()});
  return started;
}

}  // namespace gpurun
