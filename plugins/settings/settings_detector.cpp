#include "settings_detector.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace gpurun::settings {
namespace {

/// A program that closes every possible descriptor takes minutes under a container's limit of a billion.
constexpr int most_open_files = 1 << 20;

bool has(const std::string& text, const std::string& part) { return text.find(part) != std::string::npos; }

}  // namespace

void SettingsDetector::on_event(const plugin::Event& event) {
  if (event.is_record("hello") && event.integer("open_files") > 0 &&
      (!tightest_ || event.integer("open_files") < tightest_->integer("open_files")))
    tightest_ = event;
  if (event.is_record("exception") && !missing_module_ && !event.field("has_module").empty())
    missing_module_ = event;
  if (event.is_record("exception") && !proxied_ && !event.field("proxied").empty()) proxied_ = event;
  if (event.kind != GPURUN_EVENT_CAUSE || event.field("cause") != "user.error") return;

  const std::string& line = event.text;
  if (tightest_ && (has(line, "Too many open files") || has(line, "items of ancdata"))) {
    raise_file_limit(*tightest_);
  } else if (missing_module_ && has(line, "No module named '" + missing_module_->field("module"))) {
    choose_python(*missing_module_);
  } else if (proxied_ && !line.empty() && has(proxied_->field("text"), line.substr(0, 40))) {
    bypass_proxy(*proxied_);
  }
}

void SettingsDetector::raise_file_limit(const plugin::Event& hello) {
  const int soft = hello.integer("open_files");
  const auto hard =
      static_cast<int>(std::min<double>(hello.number("max_open_files", most_open_files), most_open_files));
  const std::string sharing = R"(call torch.multiprocessing.set_sharing_strategy("file_system"))";
  if (hard <= soft) {
    return host_.emit(
        {.cause = "user.error",
         .advice = {fmt::format("{} open files is the hard limit: {}, keep fewer batches and files open, "
                                "or ask an admin for more",
                                soft, sharing)}});
  }
  host_.emit(
      {.cause = "user.error",
       .summary = fmt::format("a process reached its limit of {} open files", soft),
       .advice = {fmt::format("run `ulimit -n {}` before the job, or {}", hard, sharing)},
       .corrections = {{.id = "open-files",
                        .from = std::to_string(soft),
                        .to = std::to_string(hard),
                        .description = fmt::format("a limit of {} open files in place of {}", hard, soft)}}});
}

void SettingsDetector::choose_python(const plugin::Event& exception) {
  const std::string python = exception.field("has_module");
  host_.emit({.cause = "user.error",
              .summary = fmt::format("{} is in the activated environment, but torchrun belongs to another",
                                     exception.field("module")),
              .notes = {fmt::format("the ranks ran {}, and not {}", exception.field("python"), python)},
              .advice = {"start the job with `python -m torch.distributed.run` in place of `torchrun`"},
              .corrections = {{.id = "python", .to = python, .env = {{"PYTHON_EXEC", python}}}}});
}

void SettingsDetector::bypass_proxy(const plugin::Event& exception) {
  const std::string host = exception.field("proxied");
  std::string hosts = exception.field("no_proxy");
  for (const std::string& name : {std::string("localhost"), std::string("127.0.0.1"), host}) {
    if (!has(fmt::format(",{},", hosts), fmt::format(",{},", name)))
      hosts += (hosts.empty() ? "" : ",") + name;
  }
  host_.emit(
      {.cause = "user.error",
       .summary = fmt::format("a request to {} went to the proxy, which can't reach this host", host),
       .advice = {fmt::format("export no_proxy={}, or unset http_proxy", hosts)},
       .corrections = {{.id = "no-proxy", .to = hosts, .env = {{"no_proxy", hosts}, {"NO_PROXY", hosts}}}}});
}

}  // namespace gpurun::settings
