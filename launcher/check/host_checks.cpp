#include <net/if.h>
#include <netdb.h>
#include <netinet/in.h>
#include <sys/resource.h>
#include <sys/statvfs.h>

#include <algorithm>

#include "base/descriptor.hpp"
#include "base/files.hpp"
#include "check/checklist.hpp"
#include "launchers/launch.hpp"

namespace gpurun {
namespace {

constexpr unsigned long long mebibyte = 1U << 20U;

void check_endpoint(const std::string& endpoint, const Launch& launch, Checklist& list) {
  const auto colon = endpoint.rfind(':');
  const std::string host = replace_all(replace_all(endpoint.substr(0, colon), "[", ""), "]", "");
  const std::string port = colon == std::string::npos ? "29400" : endpoint.substr(colon + 1);
  const addrinfo hints{.ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (getaddrinfo(host.c_str(), port.c_str(), &hints, &found) != 0)
    return list.flag(true, "rendezvous.bad-address", fmt::format("{} does not resolve", endpoint));
  // Binding tells whether the address is this host's and the port is free, and sends nothing.
  const Descriptor probe(socket(found->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0));
  const int on = 1;
  setsockopt(probe.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
  const int error = bind(probe.get(), found->ai_addr, found->ai_addrlen) == 0 ? 0 : errno;
  const bool is_debian_loopback =
      found->ai_family == AF_INET &&
      ntohl(reinterpret_cast<sockaddr_in*>(found->ai_addr)->sin_addr.s_addr) == 0x7F000101;
  freeaddrinfo(found);
  list.row("rendezvous", fmt::format("{}{}", endpoint,
                                     error == 0            ? ", free"
                                     : error == EADDRINUSE ? ", in use"
                                                           : ", on another host"));
  // With several nodes, this job's own first launcher may be the one that listens.
  if (error == EADDRINUSE)
    list.flag(launch.nodes == 1 && !launch.is_part_of_job, "rendezvous.port-in-use",
              fmt::format("port {} is taken", port));
  if (is_debian_loopback && launch.nodes > 1)
    list.flag(false, "rendezvous.bad-address",
              fmt::format("{} resolves to 127.0.1.1, which other nodes can't reach", host));
}

void check_interfaces(const JobSpec& job, bool needs_gpu, Checklist& list) {
  Strings names;
  struct if_nameindex* const all = if_nameindex();
  for (const auto* entry = all; entry != nullptr && entry->if_name != nullptr; ++entry)
    names.emplace_back(entry->if_name);
  if (all != nullptr) if_freenameindex(all);
  list.row("interfaces", join(names, " "));
  for (const auto& name : split(job.variable("GLOO_SOCKET_IFNAME"), ',')) {
    if (std::ranges::count(names, name) == 0)
      list.flag(true, "rendezvous.bad-address",
                fmt::format("GLOO_SOCKET_IFNAME names {}, which this host lacks", name));
  }
  // NCCL takes prefixes, exact names after `=`, or what to leave out after `^`.
  const std::string wanted = job.variable("NCCL_SOCKET_IFNAME");
  const bool exact = wanted.starts_with('=');
  const auto is_present = [&](const std::string& entry) {
    return std::ranges::any_of(
        names, [&](const std::string& name) { return exact ? name == entry : name.starts_with(entry); });
  };
  if (!wanted.empty() && !wanted.starts_with('^') &&
      std::ranges::none_of(split(wanted.substr(exact ? 1 : 0), ','), is_present)) {
    list.flag(needs_gpu, "nccl.transport", fmt::format("NCCL_SOCKET_IFNAME={} matches no interface", wanted));
  }
}

void check_memory(bool needs_gpu, Checklist& list) {
  struct statvfs shared {};
  if (statvfs("/dev/shm", &shared) == 0) {
    const unsigned long long free = shared.f_bavail * shared.f_frsize / mebibyte;
    list.row("/dev/shm", fmt::format("{} MiB free", free));
    if (free < 256)
      list.flag(false, "memory.shm",
                fmt::format("/dev/shm has only {} MiB free, which data loaders and NCCL soon fill", free));
  }
  rlimit locked{};
  getrlimit(RLIMIT_MEMLOCK, &locked);
  list.row("memlock",
           locked.rlim_cur == RLIM_INFINITY ? "unlimited" : fmt::format("{} KiB", locked.rlim_cur / 1024));
  if (needs_gpu && locked.rlim_cur / mebibyte < 1024 && !list_folder("/sys/class/infiniband").empty()) {
    list.flag(false, "nccl.transport", "the memlock limit is too low for InfiniBand",
              {"run `ulimit -l unlimited`, or ask an admin to raise it"});
  }
}

}  // namespace

void check_host(const JobSpec& job, bool needs_gpu, Checklist& list) {
  const Launch launch = job.command.empty() ? Launch() : describe_launch(job);
  const bool from_variables = !launch.launcher.hosts_store && !job.variable("MASTER_ADDR").empty() &&
                              !job.variable("MASTER_PORT").empty();
  const std::string endpoint =
      from_variables ? fmt::format("{}:{}", job.variable("MASTER_ADDR"), job.variable("MASTER_PORT"))
                     : launch.endpoint;
  if (!endpoint.empty()) check_endpoint(endpoint, launch, list);
  check_interfaces(job, needs_gpu, list);
  check_memory(needs_gpu, list);
}

}  // namespace gpurun
