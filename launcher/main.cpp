#include <dlfcn.h>
#include <malloc.h>
#include <pthread.h>

#include <cstdlib>

#include "cli/commands.hpp"

namespace {

/// A thread's stack is as large as `ulimit -s`, which jobs set to gigabytes.
void limit_thread_stacks() {
  // The oldest glibc that gpurun runs on lacks it.
  const auto set_default =
      reinterpret_cast<int (*)(const pthread_attr_t*)>(dlsym(RTLD_DEFAULT, "pthread_setattr_default_np"));
  pthread_attr_t attributes;
  if (set_default == nullptr || pthread_attr_init(&attributes) != 0) return;
  pthread_attr_setstacksize(&attributes, std::size_t{8} << 20U);
  set_default(&attributes);
  pthread_attr_destroy(&attributes);
}

}  // namespace

int main(int argc, char** argv) {
  mallopt(M_ARENA_MAX, 1);  // An arena per thread would reserve 64 MB of a job's address-space limit each.
  limit_thread_stacks();
  // Not through static destructors: a thread may still be blocked on a stalled reader.
  std::quick_exit(gpurun::dispatch({argv + 1, argv + argc}));
}
