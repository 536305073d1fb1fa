#pragma once

#include <dlfcn.h>
#include <unistd.h>

#include <cstdio>
#include <string>

namespace gpurun::probe {

/// One of NVIDIA's libraries, opened at run time so that one binary runs with any driver, or none.
class Library {
 public:
  explicit Library(const char* name) : handle_(dlopen(name, RTLD_NOW)) {}
  explicit operator bool() const { return handle_ != nullptr; }

  /// An older library lacks some functions; calling one of those fails with `missing`.
  template <typename Result, typename... Parameters, typename... Arguments>
  Result call(Result (*const* /*declared*/)(Parameters...), const char* name, Arguments... arguments) const {
    const auto function =
        reinterpret_cast<Result (*)(Parameters...)>(handle_ == nullptr ? nullptr : dlsym(handle_, name));
    return function == nullptr ? static_cast<Result>(missing) : function(arguments...);
  }

  static constexpr int missing = 3;

 private:
  void* handle_;
};

/// At once, so that what was found survives a crash or a hang in the next call.
inline void tell(const std::string& key, const std::string& value) {
  std::fflush(nullptr);  // What a library has printed comes first.
  const std::string line = key + "=" + value + "\n";
  if (write(STDOUT_FILENO, line.data(), line.size()) < 0) _exit(1);
}

inline void tell(const std::string& key, long long value) { tell(key, std::to_string(value)); }

}  // namespace gpurun::probe

// The headers' macros turn a function's name into its current version's, so it is expanded before quoting.
#define GPURUN_QUOTED(name) #name
#define GPURUN_CALL(library, function, ...)                    \
  (library).call(static_cast<decltype(&(function))*>(nullptr), \
                 GPURUN_QUOTED(function) __VA_OPT__(, ) __VA_ARGS__)
