/* A plugin as it was built against ABI 1, with that layout spelt out. Never change this file.
   It echoes what it reads from every field, and fills every field that it can write. */
#include <stdint.h>
#include <stdio.h>

typedef struct {
  const char *key, *value;
} Pair;
typedef struct {
  uint32_t size, kind;
  double time;
  const char* text;
  int32_t watch, rank, pid;
  const char* host;
  const Pair* fields;
} Event;
typedef struct {
  uint32_t size, risk;
  const char *id, *from, *to, *description;
  const Pair* env;
} Correction;
typedef struct {
  uint32_t size, kind;
  const char *cause, *summary;
  int32_t rank;
  const char *host, *frame;
  const char *const *evidence, *const *notes, *const *details, *const *advice;
  const Correction* const* corrections;
} Finding;
typedef struct {
  uint32_t size;
  void* context;
  int32_t (*watch)(void*, const char*);
  const char* (*fact)(void*, const char*);
  void (*emit)(void*, const Finding*);
  void (*wake_after)(void*, double);
  void (*request)(void*, const char*, const char*);
} Host;
typedef struct {
  uint32_t abi_version, size;
  const char* name;
  const char *const *causes, *const *corrections;
  void* (*create)(const Host*);
  int (*on_event)(void*, const Event*);
  void (*destroy)(void*);
} Detector;

static void* create(const Host* host) {
  host->wake_after(host->context, 3600);
  host->request(host->context, "sample", "counts");
  return host->watch(host->context, "old (?P<a>\\w+) fault") < 0 ? NULL : (void*)host;
}

static int on_event(void* self, const Event* event) {
  const Host* host = self;
  if (event->kind != 1) return 0;
  char summary[200];
  snprintf(summary, sizeof summary, "%s|%d|%d|%s=%s|%s", event->text, event->watch, event->rank,
           event->fields[0].key, event->fields[0].value, host->fact(host->context, "attempt"));
  const Pair env[] = {{"OLD_FIX", "1"}, {NULL, NULL}};
  const Correction fix = {sizeof fix, 1, "old-fix", "from", "to", "the old fix", env};
  const Correction* const fixes[] = {&fix, NULL};
  const char* const words[][2] = {{"evidence", NULL}, {"note", NULL}, {"detail", NULL}, {"advice", NULL}};
  const Finding finding = {sizeof finding, 0,        "site.old", summary,  5,        "host",
                           "frame",        words[0], words[1],   words[2], words[3], fixes};
  host->emit(host->context, &finding);
  return 0;
}

static void destroy(void* self) { (void)self; }

static const char* const causes[] = {"site.old", NULL};
static const char* const corrections[] = {"old-fix", NULL};

const Detector gpurun_detector_plugin = {1,           sizeof(Detector), "abi-1",  causes,
                                         corrections, create,           on_event, destroy};
