#include "cluster/membership.hpp"

#include "base/locations.hpp"

#include <algorithm>

#include "launchers/launch.hpp"

namespace gpurun {
namespace {

/// Above Linux's ephemeral ports, so that no connection or `port 0` of the job ever wants one.
constexpr int lowest_port = 61'000;
constexpr unsigned port_range = 4'500;
constexpr std::size_t port_candidates = 3;

struct Endpoint {
  std::string host;
  std::string port;
};

Endpoint split_endpoint(const std::string& text) {
  const auto colon = text.ends_with(']') ? std::string::npos : text.rfind(':');
  return {replace_all(replace_all(text.substr(0, colon), "[", ""), "]", ""),
          colon == std::string::npos ? "" : text.substr(colon + 1)};
}

std::optional<int> first_number(const JobSpec& job, const Strings& variables) {
  for (const auto& name : variables) {
    if (const auto number = to_int(job.variable(name))) return number;
  }
  return std::nullopt;
}

void apply_options(const Policy& policy, const JobSpec& job, Membership& found) {
  const auto reject = [&](const std::string& key, const std::string& fact, const std::string& help) {
    throw UserError(fact, help, policy.origins.at(key));
  };
  if (!policy.coordinator.empty()) {
    const Endpoint coordinator = split_endpoint(policy.coordinator);
    const int port = to_int(coordinator.port).value_or(0);
    if (coordinator.host.empty() || contains(coordinator.host, ",") || port < 1 || port > 65535)
      reject("coordinator", fmt::format("`{}` is not HOST:PORT", policy.coordinator),
             "write it like node0:61000");
    found.hosts = {coordinator.host};
    found.ports = {fmt::to_string(port)};
    if (found.size == 1) {
      found.size = first_number(job, {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE"}).value_or(1);
      found.index = first_number(job, {"OMPI_COMM_WORLD_RANK", "PMI_RANK"});
    }
  }
  found.size = policy.members.value_or(found.size);
  if (policy.member) found.index = policy.member;
  found.is_declared = policy.members.has_value();
  if (found.is_declared) found.spare = 0;
  if (found.size > max_members && policy.members) reject("members", "a job has at most 100,000 members", "");
  const std::string given = policy.members ? "members" : policy.member ? "member" : "coordinator";
  if (!policy.members && !policy.member && policy.coordinator.empty()) return;
  if (found.size == 1) reject(given, "the number of members is not known", "add --members N");
  if (found.hosts.empty())
    reject(given, "the coordinator's address is not known", "add --coordinator HOST:PORT");
  if (found.index >= found.size) {
    reject(given, fmt::format("there is no member {} among {}", found.index.value_or(0), found.size),
           "members are numbered from 0");
  }
}

}  // namespace

/// FNV-1a, which is the same in every build.
Strings ports_for(const std::string& name, const Strings& taken) {
  std::uint32_t hash = 2166136261U;
  for (const unsigned char byte : name) hash = (hash ^ byte) * 16777619U;
  Strings ports;
  for (; ports.size() < port_candidates; hash = hash % port_range + 1) {
    const std::string port = fmt::to_string(lowest_port + hash % port_range);
    if (std::ranges::count(taken, port) == 0) ports.push_back(port);
  }
  return ports;
}

std::string own_key_file() { return user_configuration_folder() + "/key"; }

std::optional<Membership> find_membership(const Policy& policy, const JobSpec& job, const Launch& launch) {
  if (policy.members == 1) return std::nullopt;
  const Endpoint master = split_endpoint(launch.endpoint);
  Membership found{.key_file = policy.key_file,
                   .job = {{"Slurm job", job.variable("SLURM_JOB_ID")},
                           {"Slurm restart", job.variable("SLURM_RESTART_COUNT")},
                           {"master port", master.port},
                           {"rendezvous id", launch.run_id}}};
  const Strings own_ports{master.port, job.variable("MASTER_PORT")};
  if (launch.slurm_tasks > 1 && (launch.max_nodes == 1 || launch.max_nodes == launch.slurm_tasks)) {
    found.size = launch.slurm_tasks;
    found.index = to_int(job.variable("SLURM_PROCID"));
    found.job["Slurm step"] = job.variable("SLURM_STEP_ID");
    // Slurm's names for its nodes need not resolve.
    found.hosts = {first_host_in(job.variable("SLURM_STEP_NODELIST")), master.host,
                   job.variable("SLURM_LAUNCH_NODE_IPADDR")};
    found.ports = ports_for(fmt::format("{}.{}", job.variable("SLURM_JOB_ID"), job.variable("SLURM_STEP_ID")),
                            own_ports);
  } else if (launch.max_nodes > 1) {
    found.size = launch.max_nodes;
    found.spare = std::max(0, launch.max_nodes - std::max(launch.nodes, 1));
    found.index = launch.node_rank;
    found.hosts = {master.host};
    found.ports = ports_for(fmt::format("{} {} {}", master.port, launch.run_id, job.variable("SLURM_JOB_ID")),
                            own_ports);
  }
  std::erase(found.hosts, "");
  apply_options(policy, job, found);
  found.job["number of members"] = fmt::to_string(found.size);
  const bool is_whole = found.size > 1 && found.size <= max_members && !found.hosts.empty() &&
                        found.index < found.size && found.index.value_or(0) >= 0;
  return is_whole ? std::optional(found) : std::nullopt;
}

}  // namespace gpurun
