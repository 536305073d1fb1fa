// A detector in C++, for what no pattern can see: a loss that jumps far above its recent level.

#include <gpurun/plugin.hpp>

namespace {

class LossSpike {
 public:
  explicit LossSpike(gpurun::plugin::Host& host) : host_(host) {
    host.watch(R"(loss[:=] ?(?P<loss>\d+\.\d+))");
  }

  void on_event(const gpurun::plugin::Event& event) {
    if (event.kind != GPURUN_EVENT_LINE) return;
    const double loss = event.number("loss");
    if (average_ > 0 && loss > 10 * average_) {
      host_.emit({.kind = GPURUN_FINDING_NOTICE,
                  .cause = "site.loss-spike",
                  .summary = "the loss jumped to " + event.field("loss"),
                  .advice = {"go back to the last checkpoint, and skip this batch"}});
    }
    average_ = average_ > 0 ? 0.9 * average_ + 0.1 * loss : loss;
  }

 private:
  gpurun::plugin::Host& host_;
  double average_ = 0;
};

constexpr const char* causes[] = {"site.loss-spike", nullptr};

}  // namespace

extern "C" const gpurun_detector_v1 gpurun_detector_plugin =
    gpurun::plugin::table_for<LossSpike>("loss-spike", causes);
