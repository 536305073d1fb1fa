#pragma once

#include <cerrno>
#include <stdexcept>
#include <string>
#include <system_error>
#include <utility>

namespace gpurun {

/// Where a value was written: a line of a file, or (with no line) a flag, a variable or "default".
struct Origin {
  std::string name;
  int line = 0;
  int column = 0;

  [[nodiscard]] std::string to_string() const { return line > 0 ? name + ":" + std::to_string(line) : name; }
};

/// Something that the user can put right. It is printed once, and gpurun exits with 125.
struct UserError : std::runtime_error {
  explicit UserError(const std::string& fact, std::string way_out = {}, Origin place = {})
      : std::runtime_error(fact), help(std::move(way_out)), origin(std::move(place)) {}

  std::string help;
  Origin origin;
};

inline std::string errno_text(int code = errno) { return std::generic_category().message(code); }

[[noreturn]] inline void throw_errno(const std::string& action) {
  throw std::system_error(errno, std::generic_category(), action);
}

}  // namespace gpurun
