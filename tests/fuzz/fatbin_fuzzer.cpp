// clang++ -std=c++20 -fsanitize=fuzzer,address,undefined -I plugins/include tests/fuzz/fatbin_fuzzer.cpp
#include <cstdint>
#include <gpurun/fatbin.hpp>

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  try {
    const auto code = gpurun::plugin::parse_gpu_code({reinterpret_cast<const char*>(data), size});
    fit_of(code, 90, 12040);
    spell_targets(code);
  } catch (const std::runtime_error&) {
    return 0;  // A refusal is the right answer to most inputs.
  }
  return 0;
}
