#pragma once

#include <vector>

#include "stream/pattern.hpp"
#include "stream/required_literals.hpp"

namespace gpurun {

/// A pattern taken apart into its alternatives. On any one line most of them lack a literal that they need,
/// and many of the rest are plain text or can only start in one place, so RE2 has little left to do.
class PatternBranches {
 public:
  explicit PatternBranches(std::string_view expression);

  /// What the whole pattern finds. `text` is a part of the sketch's.
  std::optional<std::string_view> find(std::string_view text, TextSketch& sketch) const;

 private:
  struct Branch {
    /// One probe of each list must succeed.
    std::vector<std::vector<TextSketch::Probe>> required;
    std::string start;
    /// What follows `start`, and both together. None if `start` is all of it.
    std::unique_ptr<const std::pair<Pattern, Pattern>> patterns;

    [[nodiscard]] std::optional<std::string_view> find(std::string_view text) const;
  };

  void add(Alternative alternative, std::string start, std::string_view rest);

  std::vector<Branch> branches_;
  /// A branch needs one of its pieces, and for most lines nothing else of it is looked at.
  std::vector<std::pair<TextSketch::Piece, std::uint32_t>> pieces_of_branches_;
};

}  // namespace gpurun
