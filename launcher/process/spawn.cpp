#include "process/spawn.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <memory>
#include <mutex>

// Boost.Process 1.81 uses these without including them.
#include <boost/optional.hpp>
#include <boost/type_traits.hpp>

#include <boost/asio/io_context.hpp>
#include <boost/process/v2/process.hpp>

#include "base/files.hpp"
#include "model/run_record.hpp"
#include "process/inherited_state.hpp"

namespace gpurun {
namespace {

namespace bp = boost::process::v2;

/// Boost.Process makes a pipe that another thread's child could inherit and keep open.
std::mutex one_spawn_at_a_time;

std::vector<const char*> pointers_to(const Strings& words) {
  std::vector<const char*> pointers;
  pointers.reserve(words.size() + 1);
  for (const auto& word : words) pointers.push_back(word.c_str());
  pointers.push_back(nullptr);
  return pointers;
}

/// A Boost.Process initializer.
struct ChildSetup {
  const SpawnRequest& request;
  const char* const* env;

  template <typename Launcher>
  bp::error_code on_setup(Launcher& launcher, const bp::filesystem::path& /*unused*/,
                          const char* const*& /*unused*/) {
    launcher.env = env;
    std::vector<int>& kept = launcher.fd_whitelist;
    for (const auto& [ours, theirs] : request.descriptors) kept.push_back(theirs);
    if (request.kinship == Kinship::job) {
      const auto& inherited = InheritedState::get().descriptors();
      kept.insert(kept.end(), inherited.begin(), inherited.end());
    }
    std::ranges::sort(kept);
    kept.erase(std::unique(kept.begin(), kept.end()), kept.end());
    return {};
  }

  template <typename Launcher>
  bp::error_code on_exec_setup(Launcher& /*unused*/, const bp::filesystem::path& /*unused*/,
                               const char* const*& /*unused*/) {
    for (const auto& [ours, theirs] : request.descriptors) {
      if ((ours == theirs ? fcntl(ours, F_SETFD, 0) : dup2(ours, theirs)) < 0) {
        return {errno, boost::system::system_category()};
      }
    }
    if (request.kinship != Kinship::job) setsid();
    if (request.kinship != Kinship::helper) InheritedState::get().restore();
    return {};
  }

  /// Boost would call exit(), and with it the parent's destructors.
  template <typename Launcher>
  void on_exec_error(Launcher& /*unused*/, const bp::filesystem::path& /*unused*/,
                     const char* const*& /*unused*/, const bp::error_code& /*unused*/) {
    _exit(exit_status::not_executable);
  }
};

Spawned launch(const std::string& file, const Strings& command, const SpawnRequest& request) {
  Strings variables;
  for (const auto& [name, value] : request.env) variables.push_back(fmt::format("{}={}", name, value));
  const auto env = pointers_to(variables);
  auto argv = pointers_to(command);

  boost::asio::io_context context(1);
  bp::posix::default_launcher launcher;
  bp::error_code error;
  try {
    // The handle would kill the child when destroyed, and can't tell `exit 9` from SIGKILL.
    launcher(context.get_executor(), error, bp::filesystem::path(file), argv.data(),
             ChildSetup{request, env.data()})
        .detach();
  } catch (const boost::system::system_error& failure) {
    // Making that handle takes descriptors, and by then the child runs.
    if (launcher.pid <= 0 && !error) error = failure.code();
  }
  if (!error) return {launcher.pid, 0};
  if (launcher.pid > 0) waitpid(launcher.pid, nullptr, 0);
  return {-1, error.value()};
}

}  // namespace

Environment current_environment() {
  Environment env;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    if (const auto equals = text.find('='); equals != std::string_view::npos) {
      env.emplace(text.substr(0, equals), text.substr(equals + 1));
    }
  }
  return env;
}

std::optional<std::string> find_program(const std::string& name, const Environment& env) {
  if (contains(name, "/")) return name;
  const auto variable = env.find("PATH");
  const std::string path = variable == env.end() ? "/bin:/usr/bin" : variable->second;
  std::optional<std::string> refused;
  for (std::size_t start = 0, end = 0; start <= path.size() && !name.empty(); start = end + 1) {
    end = std::min(path.find(':', start), path.size());
    const std::string file = fmt::format("{}/{}", end == start ? "." : path.substr(start, end - start), name);
    struct stat status {};
    if (stat(file.c_str(), &status) != 0 || S_ISDIR(status.st_mode)) continue;
    if (access(file.c_str(), X_OK) == 0) return file;
    if (!refused) refused = file;
  }
  return refused;
}

Spawned spawn(const SpawnRequest& request) {
  const auto file =
      request.executable.empty() ? find_program(request.command.at(0), request.env) : request.executable;
  if (!file) return {-1, ENOENT};
  const std::lock_guard lock(one_spawn_at_a_time);
  // Boost.Process sets and resets a handler for SIGCHLD, which discards one that is pending.
  const std::shared_ptr<void> raise_again(nullptr, [](void* /*unused*/) { kill(getpid(), SIGCHLD); });
  try {
    const Spawned direct = launch(*file, request.command, request);
    if (direct.error != ENOEXEC || contains(read_file(*file, 128).value_or(""), {"\0", 1})) return direct;
    Strings through_shell = request.command;
    through_shell[0] = *file;
    through_shell.insert(through_shell.begin(), "/bin/sh");
    return launch("/bin/sh", through_shell, request);
  } catch (const boost::system::system_error& error) {
    return {-1, error.code().value()};
  }
}

pid_t fork_to_spawn() {
  const std::lock_guard lock(one_spawn_at_a_time);
  return fork();
}

void end_child(pid_t pid, bool with_its_group) {
  // The main thread may have reaped it already, and then the pid is not ours to signal.
  if (pid <= 0 || waitpid(pid, nullptr, WNOHANG) != 0) return;
  kill(with_its_group ? -pid : pid, SIGKILL);
  constexpr int patience_ms = 500;
  for (int ms = 0; ms < patience_ms && waitpid(pid, nullptr, WNOHANG) == 0; ++ms) poll(nullptr, 0, 1);
}

void set_process_title(const char* name, const std::string& title) {
  prctl(PR_SET_NAME, name);
  // The kernel shows the memory that held our arguments, which starts at argv[0].
  const std::size_t room = read_file("/proc/self/cmdline").value_or("").size();
  if (room == 0) return;
  std::fill_n(program_invocation_name, room, '\0');
  title.copy(program_invocation_name, room - 1);
}

}  // namespace gpurun
