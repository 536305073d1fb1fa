/* Built once for each way in which a plugin can go wrong, which FAULT names. */
#include <gpurun/plugin.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

enum Fault {
  crash_at_start,
  crash_on_line,
  hang_at_start,
  hang_on_line,
  wrong_version,
  refusal,
  error_on_line
};

static volatile enum Fault fault = FAULT;

static void misbehave(enum Fault crash, enum Fault hang) {
  puts("a plugin's own chatter");
  fflush(stdout);
  if (fault == crash) raise(SIGSEGV);
  while (fault == hang) pause();
}

static void* create(const gpurun_host_v1* host) {
  misbehave(crash_at_start, hang_at_start);
  host->watch(host->context, "trigger the fault");
  return fault == refusal ? NULL : (void*)host;
}

static int on_event(void* self, const gpurun_event_v1* event) {
  (void)self;
  if (event->kind != GPURUN_EVENT_LINE) return 0;
  misbehave(crash_on_line, hang_on_line);
  return fault == error_on_line;
}

static void destroy(void* self) { (void)self; }

const gpurun_detector_v1 gpurun_detector_plugin = {
    ABI_VERSION, sizeof(gpurun_detector_v1), "faulty", NULL, NULL, create, on_event, destroy};
