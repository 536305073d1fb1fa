/* A detector in C, which gives one line of output a cause of its own. */
#include <gpurun/plugin.h>

static void* create(const gpurun_host_v1* host) {
  return host->watch(host->context, "no seats left on the licence server") < 0 ? NULL : (void*)host;
}

static int on_event(void* self, const gpurun_event_v1* event) {
  const gpurun_host_v1* host = self;
  static const char* const advice[] = {"wait until a colleague's job has ended", NULL};
  const gpurun_finding_v1 finding = {.size = sizeof finding,
                                     .kind = GPURUN_FINDING_ERROR,
                                     .cause = "site.licence",
                                     .summary = "every licence is in use",
                                     .rank = -1,
                                     .advice = advice};
  if (event->kind == GPURUN_EVENT_LINE) host->emit(host->context, &finding);
  return 0;
}

static void destroy(void* self) { (void)self; }

static const char* const causes[] = {"site.licence", NULL};

const gpurun_detector_v1 gpurun_detector_plugin = {
    GPURUN_ABI_VERSION, sizeof(gpurun_detector_v1), "licence", causes, NULL, create, on_event, destroy};
