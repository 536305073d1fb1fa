#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>

namespace gpurun {

enum class LogContent { text, empty, binary };

struct LogReading {
  LogContent content = LogContent::empty;
  /// Set if the file ended early, as a cut archive does. What came before was passed on.
  std::string damage;
};

/// A saved log, plain or compressed, or an archive of several. Call `next` before each `read`.
class LogFile {
 public:
  /// "-" is standard input. Throws a UserError if the file can't be opened.
  explicit LogFile(const std::string& path);
  ~LogFile();

  /// Goes to the next log in the file. False after the last. Throws a UserError if the file can't be read.
  bool next();
  /// The log's path inside the archive; empty if the file is no archive.
  [[nodiscard]] const std::string& member() const { return member_; }
  /// Streams the log as UTF-8. Of a notebook or a collector's JSON it streams what the job printed, and of a
  /// binary file nothing.
  LogReading read(const std::function<void(std::string_view)>& on_bytes);

 private:
  struct Input;

  std::unique_ptr<Input> input_;
  std::string member_;
};

}  // namespace gpurun
