#include "slurm/scontrol.hpp"

#include <filesystem>

#include "base/files.hpp"
#include "process/helper_process.hpp"

namespace gpurun {
namespace {

constexpr Seconds scontrol_time_limit = 10;

struct Reply {
  std::string text;
  std::string problem;
};

Reply scontrol(Strings words) {
  Environment env = current_environment();
  if (!env.contains("PATH")) {
    // Slurm's hooks have no PATH, but the daemon that runs them is installed beside it.
    std::error_code unknown;
    const auto daemon = std::filesystem::read_symlink(fmt::format("/proc/{}/exe", getppid()), unknown);
    const bool is_slurm = daemon.filename().string().starts_with("slurm");
    env["PATH"] = fmt::format("{}/usr/local/bin:/usr/bin:/opt/slurm/bin",
                              is_slurm ? daemon.parent_path().parent_path().string() + "/bin:" : "");
  }
  const auto program = find_program("scontrol", env);
  if (!program) return {.problem = "scontrol is not on PATH"};
  words.insert(words.begin(), *program);
  Reply reply;
  if (HelperProcess(words, env).collect(scontrol_time_limit, reply.text) != HelperProcess::End::finished)
    reply.problem = trim(reply.text).empty() ? "scontrol gave no answer" : printable(trim(reply.text));
  return reply;
}

/// From the output of `scontrol show job`, which has a value that may hold spaces alone on its line.
std::string field_of_job(const std::string& job, const std::string& name) {
  const std::string text = scontrol({"show", "job", job}).text;
  const auto at = text.find(fmt::format(" {}=", name));
  if (at == std::string::npos) return {};
  const auto start = at + name.size() + 2;
  const std::string value(trim(text.substr(start, text.find('\n', start) - start)));
  return value == "(null)" ? "" : value;
}

/// A value without spaces, from a line of that output.
std::string word_in(std::string_view line, const std::string& name) {
  for (const auto& word : split(line, ' ')) {
    if (word.starts_with(name + "=")) return word.substr(name.size() + 1);
  }
  return {};
}

/// Empty unless both are numbers.
std::string array_task_name(const std::string& array, const std::string& task) {
  return to_int(array) && to_int(task) ? fmt::format("{}_{}", array, task) : "";
}

/// From the first line of each record, such as `JobId=9 ArrayJobId=7 ArrayTaskId=2 JobName=train`: the array
/// tasks by their own numbers.
std::map<std::string, std::string> array_tasks_in(const std::string& records) {
  std::map<std::string, std::string> tasks;
  for (const auto& line : split(records, '\n')) {
    const std::string ids = line.substr(0, line.find(" JobName="));
    const std::string name = array_task_name(word_in(ids, "ArrayJobId"), word_in(ids, "ArrayTaskId"));
    if (ids.starts_with("JobId=") && !name.empty()) tasks[word_in(ids, "JobId")] = name;
  }
  return tasks;
}

}  // namespace

std::string scontrol_job_id(const JobSpec& job) {
  const std::string number = job.variable("SLURM_JOB_ID");
  const std::string array = job.variable("SLURM_ARRAY_JOB_ID");
  std::string task = array_task_name(array, job.variable("SLURM_ARRAY_TASK_ID"));
  if (number.empty()) return {};
  if (!task.empty() && array == number) return task;
  // A node's prolog and epilog do not get the array's variables, and a job that a task submitted inherits
  // them.
  const Reply reply = scontrol({"show", "job", task.empty() ? number : task});
  const auto tasks = array_tasks_in(reply.text);
  if (tasks.contains(number)) return tasks.at(number);
  return task.empty() || !tasks.empty() || !reply.problem.empty() ? number : task;
}

std::string batch_host_of(const std::string& job) {
  return field_of_job(job, "JobState").starts_with("RUNNING") ? field_of_job(job, "BatchHost") : "";
}

std::string own_number_of(const std::string& job) {
  const std::string text = scontrol({"show", "job", job}).text;
  return word_in(text.substr(0, text.find(" JobName=")), "JobId");
}

std::optional<Seconds> time_left_of(const std::string& job) {
  const std::string text = replace_all(scontrol({"show", "job", job}).text, "\n", " ");
  const auto limit = parse_duration(word_in(text, "TimeLimit"));
  const auto used = parse_duration(word_in(text, "RunTime"));
  return limit && used ? std::optional(*limit - *used) : std::nullopt;
}

std::string why_not_running(const std::string& job, int restarts) {
  const std::string text = replace_all(scontrol({"show", "job", job}).text, "\n", " ");
  const std::string state = word_in(text, "JobState");
  if (to_int(word_in(text, "Restarts")).value_or(restarts) > restarts) return "it has been requeued already";
  return state.empty() || state == "RUNNING" ? "" : "its state is " + state;
}

std::string requeue_job(const std::string& job) { return scontrol({"requeue", job}).problem; }

std::string exclude_node(const std::string& job, const std::string& node) {
  const std::string known = field_of_job(job, "ExcNodeList");
  const std::string nodes =
      known.empty() ? node : fmt::format("{},{}", known.substr(0, known.find(' ')), node);
  return scontrol({"update", "JobId=" + job, "ExcNodeList=" + nodes}).problem;
}

std::string drain_node(const std::string& node, const std::string& reason) {
  return scontrol({"update", "NodeName=" + node, "State=DRAIN", "Reason=" + reason}).problem;
}

std::string comment_on_job(const std::string& job, const std::string& comment) {
  const std::string own = field_of_job(job, "Comment");
  return scontrol(
             {"update", "JobId=" + job, fmt::format("Comment={}{}{}", own, own.empty() ? "" : "; ", comment)})
      .problem;
}

}  // namespace gpurun
