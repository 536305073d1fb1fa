#include "branches.hpp"

#include <algorithm>
#include <filesystem>
#include <fstream>

namespace gpurun::hang {
namespace {

constexpr int longest_source = 50'000;

bool asks_about_rank(std::string condition) {
  std::ranges::transform(condition, condition.begin(), [](unsigned char c) { return std::tolower(c); });
  return std::ranges::any_of(
      plugin::Strings{"rank", "is_main", "is_master", "main_process", "_zero"},
      [&](const std::string& word) { return condition.find(word) != std::string::npos; });
}

/// Python's blocks show in the indentation. An `else` belongs to the `if` at its own depth.
std::optional<int> enclosing_branch(const std::string& file, int number) {
  std::error_code error;
  if (number > longest_source || !std::filesystem::is_regular_file(file, error)) return std::nullopt;
  std::ifstream source(file);
  plugin::Strings lines;
  for (std::string line; std::ssize(lines) < number && std::getline(source, line);) lines.push_back(line);
  if (std::ssize(lines) < number) return std::nullopt;
  std::size_t depth = std::string::npos;
  for (; !lines.empty(); lines.pop_back()) {
    const std::size_t indent = lines.back().find_first_not_of(" \t\r");
    if (indent >= depth || lines.back()[indent] == '#') continue;
    const std::string text = lines.back().substr(indent);
    if (text.starts_with("def ")) break;
    const bool is_alternative = text.starts_with("else") || text.starts_with("elif ");
    if ((text.starts_with("if ") || text.starts_with("elif ")) && asks_about_rank(text))
      return std::ssize(lines);
    depth = indent + (is_alternative ? 1 : 0);
  }
  return std::nullopt;
}

}  // namespace

std::string branch_on_rank(const plugin::Strings& stack) {
  for (const auto& frame : stack) {
    const std::string place = frame.substr(0, frame.rfind(" in "));
    const std::size_t colon = place.rfind(':');
    if (is_library_frame(frame) || colon == std::string::npos) continue;
    if (const auto line =
            enclosing_branch(place.substr(0, colon), plugin::integer_in(place.substr(colon + 1), 0)))
      return place.substr(0, colon + 1) + std::to_string(*line);
  }
  return {};
}

}  // namespace gpurun::hang
