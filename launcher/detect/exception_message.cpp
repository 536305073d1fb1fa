#include "detect/exception_message.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "base/text.hpp"
#include "text/pattern.hpp"

namespace gpurun {

bool is_wrapper(std::string_view exception) {
  constexpr std::array signs{": Caught ",
                             "RayTaskError",
                             "raised in its creation task",
                             " root error(s) found",
                             " validation error",
                             "Error in call to target",
                             "in the TorchScript interpreter"};
  return exception.ends_with(':') ||
         std::ranges::any_of(signs, [&](const char* sign) { return contains(exception, sign); });
}

WrappedMessage::WrappedMessage(std::string_view wrapper)
    : layout_(contains(wrapper, "root error(s)") || contains(wrapper, "Graph execution error") ? Layout::graph
              : contains(wrapper, " validation error") ? Layout::field_and_reason
                                                       : Layout::next_line),
      wrapper_(wrapper),
      // TensorFlow first prints the stack that defined the node.
      lines_left_(layout_ == Layout::graph              ? 200
                  : layout_ == Layout::field_and_reason ? 2
                  : wrapper.ends_with(':')              ? 1
                                                        : 0) {}

std::optional<std::string> WrappedMessage::read(std::string_view indented) {
  static const Pattern root_error(R"(^\(\d+\) (?P<message>[A-Z][A-Za-z_ ]+: .*))");
  const std::string line(trim(indented));
  const std::string previous = std::exchange(previous_, line);
  std::optional<std::string> message;
  if (lines_left_-- <= 0) return message;
  if (layout_ == Layout::next_line) {
    message = fmt::format("{} {}", wrapper_, line);
  } else if (layout_ == Layout::field_and_reason && indented.starts_with(' ')) {
    message = fmt::format("{}: {}{}{}", wrapper_, previous, previous.empty() ? "" : ": ", line);
  } else if (layout_ == Layout::graph) {
    // One error stands under the name of its node, and several are numbered.
    const std::string_view numbered = root_error.captures(line)["message"];
    const std::string_view type = std::string_view(wrapper_).substr(0, wrapper_.find(':'));
    const bool is_under_node =
        (previous.starts_with("Node: '") || (previous.starts_with("File ") && !indented.starts_with(' '))) &&
        !line.starts_with("Node: '") && !contains(line, "root error(s)") && !line.starts_with("Detected at");
    if (!numbered.empty() || is_under_node)
      message = fmt::format("{}: {}", type.substr(type.rfind('.') + 1), numbered.empty() ? line : numbered);
  }
  if (message) lines_left_ = 0;
  return message;
}

std::vector<std::string_view> seams_between(std::string_view first, std::string_view second) {
  const std::size_t next_word = std::min(second.find(' '), second.size());
  for (const std::size_t width : {80UL, 100UL, 120UL}) {
    if (second.starts_with("  ") || first.size() > width || first.size() + 1 + next_word < width) continue;
    if (first.ends_with(' ') || second.starts_with(' ')) return {""};
    // rich breaks between words, and a terminal at the very column.
    if (first.size() == width) return {" ", ""};
    return {" "};
  }
  return {};
}

}  // namespace gpurun
