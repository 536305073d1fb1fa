/* The ABI between gpurun and a detector plugin. docs/plugins.md has an example.
 *
 * A plugin is a shared library that exports `gpurun_detector_plugin`. Every attempt loads it afresh in a
 * process of its own, and calls it from one thread. A call that takes over 3 seconds counts as a hang.
 *
 * Structs start with their size and only grow at the end: set `size` to sizeof, and check it before
 * reading a field that a later release added. Strings end with NUL. Whatever one side passes to the other
 * is lent for that call only, unless its comment says otherwise. No exception may cross. */
#ifndef GPURUN_PLUGIN_H
#define GPURUN_PLUGIN_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

enum { GPURUN_ABI_VERSION = 1 };

/* An array of pairs ends with a NULL key, and an array of strings with NULL. A NULL array is empty. */
typedef struct gpurun_pair_v1 {
  const char* key;
  const char* value;
} gpurun_pair_v1;

/* Ignore kinds that you don't know. */
enum {
  /* A line matched `watch`. `text` is the line without colour codes; `fields` holds the pattern's named
   * groups, "source" and "line". Source code quoted in a traceback is not passed on. */
  GPURUN_EVENT_LINE = 1,
  /* News of one of the job's processes. `text` names the record; docs/plugins.md lists them. */
  GPURUN_EVENT_PROCESS = 2,
  /* The time asked for with `wake_after` has come. */
  GPURUN_EVENT_TICK = 3,
  /* The job failed, and this is the likeliest cause. `text` is its evidence; `fields` holds "cause",
   * "summary", "frame" and what its rule captured. A finding emitted now refines it: see `emit`. */
  GPURUN_EVENT_CAUSE = 4
};

typedef struct gpurun_event_v1 {
  uint32_t size;
  uint32_t kind;
  double time; /* Seconds into the attempt, time spent suspended included. */
  const char* text;
  int32_t watch;    /* What `watch` returned, for a line; else -1. */
  int32_t rank;     /* -1 if unknown. */
  int32_t pid;      /* -1 if unknown. */
  const char* host; /* Empty if unknown. */
  const gpurun_pair_v1* fields;
} gpurun_event_v1;

enum { GPURUN_CLASS_NEUTRAL = 0, GPURUN_CLASS_SLOWER = 1, GPURUN_CLASS_CHANGES_RESULTS = 2 };

typedef struct gpurun_correction_v1 {
  uint32_t size;
  uint32_t risk;             /* GPURUN_CLASS_… */
  const char* id;            /* Required: what --allow calls it. */
  const char* from;          /* Optional. */
  const char* to;            /* Optional. */
  const char* description;   /* Optional; completes "retrying with …". */
  const gpurun_pair_v1* env; /* Variables to set; a NULL value unsets. */
} gpurun_correction_v1;

enum {
  GPURUN_FINDING_ERROR = 0,   /* A possible root cause, should the job fail. */
  GPURUN_FINDING_HINT = 1,    /* Only listed in the report. */
  GPURUN_FINDING_NOTICE = 2,  /* Shown to the user at once. */
  GPURUN_FINDING_OVERDUE = 3, /* A deadline that the user set has passed: the job is ended. */
  GPURUN_FINDING_PROOF = 4    /* The job cannot succeed, and is ended. Text or silence alone is no proof. */
};

typedef struct gpurun_finding_v1 {
  uint32_t size;
  uint32_t kind;       /* GPURUN_FINDING_… */
  const char* cause;   /* Required. */
  const char* summary; /* One line, without a full stop. */
  int32_t rank;        /* -1 if unknown. */
  const char* host;    /* Optional. */
  const char* frame;   /* Optional: the user's code, as "train.py:13 in main". */
  const char* const* evidence;
  const char* const* notes;
  const char* const* details; /* Shown as written. */
  const char* const* advice;
  const gpurun_correction_v1* const* corrections; /* Alternatives, the best first; ends with NULL. */
  /* Optional, for a proof: the processes of this host that it is about, ending with 0. Only they are
   * ended. Without any, it is about the whole job. */
  const int32_t* pids;
} gpurun_finding_v1;

/* Valid from `create` until `destroy` returns. Call it only from inside the plugin's own functions. */
typedef struct gpurun_host_v1 {
  uint32_t size;
  void* context; /* The first argument of each function. */
  /* Only during `create`: asks for the lines that match an RE2 pattern. -1 if the pattern is invalid. */
  int32_t (*watch)(void* context, const char* pattern);
  /* NULL if unknown. The host owns the value, which lasts until `destroy`. docs/plugins.md lists the keys. */
  const char* (*fact)(void* context, const char* key);
  /* During a line event, the line becomes the finding's evidence, and gives the rank if it has none.
   * During a cause event, the finding's notes are added to the cause, and whatever else it fills in
   * replaces the cause's. */
  void (*emit)(void* context, const gpurun_finding_v1* finding);
  /* Asks for one tick, in place of any asked for before. A saved log has no ticks. */
  void (*wake_after)(void* context, double seconds);
  /* Asks gpurun to do something; docs/plugins.md lists the requests. Unknown ones are ignored. */
  void (*request)(void* context, const char* name, const char* argument);
} gpurun_host_v1;

/* The plugin owns the table and its strings, which last until it is unloaded. */
typedef struct gpurun_detector_v1 {
  uint32_t abi_version; /* GPURUN_ABI_VERSION. This stays the first field in every version. */
  uint32_t size;
  const char* name;                            /* Required. */
  const char* const* causes;                   /* Cause ids of its own, so that policies may name them. */
  const char* const* corrections;              /* Its correction ids, so that --allow may name them. */
  void* (*create)(const gpurun_host_v1* host); /* Required. NULL refuses to start. */
  int (*on_event)(void* self, const gpurun_event_v1* event); /* Required. Non-zero switches it off. */
  void (*destroy)(void* self);                               /* Required. */
} gpurun_detector_v1;

__attribute__((visibility("default"))) extern const gpurun_detector_v1 gpurun_detector_plugin;

#ifdef __cplusplus
}
#endif

#endif
