#include "backend_detector.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <gpurun/gpus.hpp>
#include <sstream>

namespace gpurun::backend {
namespace {

std::string with_case(std::string text, int (*change)(int)) {
  std::ranges::transform(text, text.begin(), [&](unsigned char c) { return static_cast<char>(change(c)); });
  return text;
}

bool has(const std::string& text, const std::string& part) { return text.find(part) != std::string::npos; }

/// "cpu:gloo,cuda:nccl" names two.
plugin::Strings backends_in(const std::string& request) {
  plugin::Strings names;
  std::istringstream parts(with_case(request, std::tolower));
  for (std::string part; std::getline(parts, part, ',');) names.push_back(part.substr(part.find(':') + 1));
  return names;
}

bool is_pytorchs_own(const std::string& name) {
  return name == "nccl" || name == "mpi" || name == "ucc" || name == "xccl" || name == "gloo";
}

std::string spell(const std::string& name) {
  return name == "gloo" ? "Gloo" : is_pytorchs_own(name) ? with_case(name, std::toupper) : '"' + name + '"';
}

std::string spell_all(const std::string& names) {
  std::string text;
  for (const auto& name : backends_in(names)) text += (text.empty() ? "" : " and ") + spell(name);
  return text;
}

}  // namespace

void BackendDetector::on_event(const plugin::Event& event) {
  if (event.is_record("init")) calls_[event.pid] = event;
  if (event.is_record("gone") && calls_.size() > 1) calls_.erase(event.pid);
  if (event.is_record("init_failed") && !first_failed_call_ && calls_.contains(event.pid)) {
    first_failed_call_ = calls_[event.pid];
    first_failed_call_->text = event.field("error");
  }
  if (event.kind != GPURUN_EVENT_CAUSE || !host_.is_live()) return;
  if (event.field("cause") == "backend.device-mismatch") return offer_both_backends(event);
  explain(event);
}

void BackendDetector::offer_both_backends(const plugin::Event& cause) {
  if (calls_.empty() || (!has(cause.text, "must be CUDA") && !has(cause.text, "device type cpu"))) return;
  const plugin::Event& call = calls_.begin()->second;
  // A backend for each device came with PyTorch 2.0.
  if (call.field("backend") != "nccl" || call.field("torch").starts_with("1.") ||
      !has(call.field("backends"), "gloo"))
    return;
  const std::string both = "cpu:gloo,cuda:nccl";
  host_.emit({.cause = "backend.device-mismatch",
              .advice = {fmt::format(
                  "move the tensor to this rank's GPU, or pass \"{}\" to init_process_group at {}", both,
                  call.field("where"))},
              .corrections = {{.id = "backend",
                               .from = "nccl",
                               .to = both,
                               .description = "Gloo for CPU tensors, beside NCCL"}}});
}

std::string BackendDetector::doubt_about_cpu(const plugin::Event& cause, const plugin::Event& call) {
  const std::string built_in = call.field("backends");
  const bool is_cpu_build = built_in.empty() ? has(cause.text, "have NCCL built")
                                             : !has(built_in, "nccl") && call.field("gpu_build").empty();
  if (is_cpu_build && plugin::Inventory::parse(host_.fact("gpu.inventory")).gpus.empty()) return {};
  return is_cpu_build
             ? "this host has a GPU: to use it, install the CUDA build of PyTorch, and let "
               "CUDA_VISIBLE_DEVICES show it"
             : "if the job is meant for GPUs, give it some: check Slurm's --gres or --gpus, Docker's "
               "--gpus, and CUDA_VISIBLE_DEVICES";
}

void BackendDetector::explain(const plugin::Event& cause) {
  constexpr std::size_t compared = 40;
  const bool raised_by_init =
      first_failed_call_ && has(cause.text, first_failed_call_->text.substr(0, compared));
  const plugin::Event call = raised_by_init   ? *first_failed_call_
                             : calls_.empty() ? plugin::Event()
                                              : calls_.begin()->second;
  const std::string built_in = call.field("backends");
  const bool has_gpu =
      (plugin::is_remote(call.pid) ? call.field("gpu_granted") : host_.fact("gpu.granted")) == "1";
  const auto cannot_exist = [&](const std::string& name) {
    return (!built_in.empty() && !has(built_in, name)) || (name == "nccl" && !has_gpu);
  };

  // A subgroup's backend, or one that no agent saw, is known from the message alone.
  std::string asked =
      raised_by_init && !call.field("backend").empty() ? call.field("backend") : cause.field("backend");
  if (asked.empty() && (has(cause.text, "NCCL") || has(cause.text, "nccl"))) asked = "nccl";
  const plugin::Strings names = backends_in(asked);
  const auto culprit = std::ranges::find_if(names, cannot_exist);
  // Each release words this error differently, so the call itself is the better witness.
  const bool shown_by_call =
      raised_by_init && culprit != names.end() && is_pytorchs_own(*culprit) &&
      (cause.field("cause") == "user.error" || cause.field("cause") == "devices.none-visible");
  if ((cause.field("cause") != "backend.unavailable" && !shown_by_call) || names.empty()) return;
  const std::string name = culprit == names.end() ? names.back() : *culprit;
  if (name == "gloo" || (!built_in.empty() && !has(built_in, "gloo"))) return;

  plugin::Finding finding{.cause = "backend.unavailable"};
  if (!is_pytorchs_own(name)) {
    finding.summary = fmt::format("the script asks for the backend {}, which does not exist", spell(name));
    if (name == "tcp") finding.notes = {"tcp:// is a way for ranks to meet (init_method), not a backend"};
  } else if (has(built_in, name)) {
    finding.summary =
        fmt::format("the script asks for {}{}", spell(name),
                    has_gpu ? ", but PyTorch can't use the job's GPU" : ", but the job has no GPU");
  } else if (!built_in.empty()) {
    finding.summary =
        fmt::format("the script asks for {}, but this PyTorch has only {}", spell(name), spell_all(built_in));
  }
  const std::string place = raised_by_init
                                ? call.field("where")
                                : cause.field("frame").substr(0, cause.field("frame").find(" in "));
  finding.advice = {std::string("pass \"gloo\" to ") +
                    (raised_by_init || calls_.empty() ? "init_process_group" : "new_group") +
                    (place.empty() ? "" : " at " + place)};

  const bool loses_gpu = has_gpu && (call.field("gpu_build").empty() || has(built_in, name));
  if (loses_gpu) {
    finding.advice.insert(
        finding.advice.begin(),
        call.field("gpu_build").empty()
            ? "the job has a GPU, which Gloo on this PyTorch would leave idle: install the CUDA build of "
              "PyTorch"
            : "check that nvidia-smi works in the job, and that the driver is new enough for CUDA " +
                  call.field("gpu_build"));
  }
  const std::string doubt = name == "nccl" && !loses_gpu ? doubt_about_cpu(cause, call) : "";
  if (!doubt.empty()) finding.advice.insert(finding.advice.begin(), doubt);
  finding.corrections = {
      {.id = "backend",
       .risk = loses_gpu || !doubt.empty() ? GPURUN_CLASS_CHANGES_RESULTS : GPURUN_CLASS_NEUTRAL,
       .from = with_case(asked, std::tolower),
       .to = "gloo",
       .description = "Gloo in place of " + spell(name)}};
  host_.emit(finding);
}

}  // namespace gpurun::backend
