#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace gpurun {

/// What a log collector (journald, a kubelet, a CI service) put in front of every line of one stream.
/// It is learned from the stream's first lines, as the words that nearly all of them share, digits aside.
class CollectorPrefix {
 public:
  /// Give it the stream's bytes before its lines are read. It soon has enough, and ignores the rest.
  void learn(std::string_view bytes);
  /// How much of the line's start is this prefix. `line` is plain text.
  [[nodiscard]] std::size_t length_in(std::string_view line) const;

 private:
  struct Anchor {
    std::string shape;
    /// The most words that stood between the anchor before it and this one.
    std::size_t gap = 0;
  };

  std::string sample_;
  std::vector<Anchor> anchors_;
};

}  // namespace gpurun
