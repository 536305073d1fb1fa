#include <malloc.h>

#include <cstdlib>

#include "cli/commands.hpp"

int main(int argc, char** argv) {
  mallopt(M_ARENA_MAX, 1);  // An arena per thread would reserve 64 MB of a job's address-space limit each.
  // Not through static destructors: a thread may still be blocked on a stalled reader.
  std::quick_exit(gpurun::dispatch({argv + 1, argv + argc}));
}
