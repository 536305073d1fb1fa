/* The stand-in machine that tests/with-gpus describes, shared by both libraries. */
#pragma once

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MAX_GPUS = 16, MAX_HOLDERS = 64 };

typedef struct {
  int sm, exclusive, mig, ecc, reset, badrow, minor, xid, instance, nocuda, hot, lost;
  unsigned char uuid[16];
  char uuid_text[48];
} Gpu;

static Gpu gpus[MAX_GPUS];
static int gpu_count;

static int number_after(const char* spec, const char* word, int otherwise) {
  const char* found = strstr(spec, word);
  return found ? atoi(found + strlen(word)) : otherwise;
}

__attribute__((constructor)) static void read_machine(void) {
  char* specs = strdup(getenv("STANDIN_GPUS") ? getenv("STANDIN_GPUS") : "");
  char* rest = NULL;
  for (char* spec = strtok_r(specs, ",", &rest); spec && gpu_count < MAX_GPUS;
       spec = strtok_r(NULL, ",", &rest)) {
    Gpu* gpu = &gpus[gpu_count];
    gpu->sm = number_after(spec, "sm_", 0);
    gpu->exclusive = strstr(spec, ":exclusive") != NULL;
    gpu->mig = strstr(spec, ":mig") != NULL;
    gpu->ecc = strstr(spec, ":ecc") != NULL;
    gpu->reset = strstr(spec, ":reset") != NULL;
    gpu->lost = strstr(spec, ":lost") != NULL;
    gpu->badrow = strstr(spec, ":badrow") != NULL;
    gpu->minor = number_after(spec, ":minor", gpu_count);
    gpu->xid = number_after(spec, ":xid", 0);
    gpu->instance = number_after(spec, ":instance", -1);
    gpu->nocuda = strstr(spec, ":nocuda") != NULL;
    gpu->hot = strstr(spec, ":hot") != NULL;
    memset(gpu->uuid, 0xAB, sizeof gpu->uuid);
    gpu->uuid[1] = (unsigned char)gpu_count;
    snprintf(gpu->uuid_text, sizeof gpu->uuid_text, "GPU-ab%02xabab-abab-abab-abab-abababababab",
             gpu_count++);
  }
  free(specs);
}

static int open_state(const char* name, int number, int flags) {
  char path[4096];
  snprintf(path, sizeof path, "%s/%s%d", getenv("STANDIN_STATE"), name, number);
  return open(path, flags | O_CREAT | O_CLOEXEC, 0600);
}

/* A process with a context locks one byte of the GPU's file, which the kernel frees when it ends. */
static struct flock holder_slot(int slot) {
  const struct flock lock = {.l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = slot, .l_len = 1};
  return lock;
}

static inline int driver_is(const char* state) {
  return getenv("STANDIN_DRIVER") && strcmp(getenv("STANDIN_DRIVER"), state) == 0;
}

static int driver_cuda(void) { return getenv("STANDIN_CUDA") ? atoi(getenv("STANDIN_CUDA")) : 13000; }
