#pragma once

#include <optional>
#include <string>

namespace gpurun {

/// A stream of text, and what is known of its writer apart from the text.
struct TextSource {
  std::string name;
  std::optional<int> rank;
  std::optional<int> pid;
  std::string host;
  /// False for text that has no lines to point to, such as an exception that the agent sent.
  bool numbered = true;
  /// The text is an exception that ended its process.
  bool fatal = false;
  std::optional<int> local_rank;
  /// A file from earlier, to which several runs may have been appended.
  bool is_saved = false;
};

}  // namespace gpurun
