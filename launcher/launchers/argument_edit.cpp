#include "launchers/argument_edit.hpp"

#include <algorithm>

#include "launchers/flags.hpp"

namespace gpurun {
namespace {

using Value = std::optional<std::string>;

Value scaled(const std::string& value, bool halve) {
  if (const auto whole = to_int(value))
    return halve && *whole < 2 ? Value() : fmt::to_string(halve ? *whole / 2 : 2LL * *whole);
  const auto number = to_double(value);
  return number ? fmt::to_string(*number * (halve ? 0.5 : 2)) : Value();
}

}  // namespace

std::optional<Correction> edit_argument(Strings& command, const ArgumentEdit& edit) {
  const std::string name = flag_name(edit.flag);
  const std::string change = to_lower(edit.change);
  // What an argument does to the results is for the policy's author to know.
  Correction done{.id = "args", .risk = CorrectionClass::changes_results};
  if (change == "remove") {
    done.from = edit.flag;
    done.description = fmt::format("{} removed", edit.flag);
    return remove_flag(command, name) ? std::optional(done) : std::nullopt;
  }
  const bool scales = change == "halve" || change == "double";
  bool present = std::ranges::any_of(
      command, [&](const auto& word) { return word.starts_with('-') && flag_name(word) == name; });
  const int changed =
      change == "add" ? 0
                      : edit_flags(command, [&](const std::string& flag, const std::string& value) -> Value {
                          if (flag != name) return std::nullopt;
                          present = true;
                          Value next = scales ? scaled(value, change == "halve") : edit.change;
                          if (!next || next == value) return std::nullopt;
                          done.from = fmt::format("{} {}", edit.flag, value);
                          done.to = fmt::format("{} {}", edit.flag, *next);
                          return next;
                        });
  if (changed == 0) {
    if (present || scales || shell_text_index(command)) return std::nullopt;
    command.push_back(edit.flag);
    if (change != "add") command.push_back(edit.change);
    done.to = change == "add" ? edit.flag : fmt::format("{} {}", edit.flag, edit.change);
  }
  done.description = done.to;
  return done;
}

}  // namespace gpurun
