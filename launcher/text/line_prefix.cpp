#include "text/line_prefix.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <utility>

#include "base/text.hpp"

namespace gpurun {
namespace {

using View = std::string_view;
constexpr auto npos = View::npos;
constexpr std::size_t longest_layer = 160;

constexpr std::array<std::pair<View, LogLevel>, 9> level_words{{{"INFO", LogLevel::info},
                                                                {"DEBUG", LogLevel::info},
                                                                {"TRACE", LogLevel::info},
                                                                {"WARNING", LogLevel::warning},
                                                                {"Warning", LogLevel::warning},
                                                                {"WARN", LogLevel::warning},
                                                                {"ERROR", LogLevel::error},
                                                                {"CRITICAL", LogLevel::error},
                                                                {"FATAL", LogLevel::error}}};

template <typename Test>
std::size_t span_of(View text, Test test, std::size_t from = 0) {
  while (from < text.size() && test(text[from])) ++from;
  return from;
}

std::optional<int> leading_number(View text) {
  int number = 0;
  if (text.empty() || !is_digit(text[0])) return std::nullopt;
  const bool fits = std::from_chars(text.data(), text.data() + text.size(), number).ec == std::errc();
  return fits ? std::optional(number) : std::nullopt;
}

std::optional<int> number_after(View text, View label) {
  const auto at = text.find(label);
  return at == npos ? std::nullopt : leading_number(text.substr(at + label.size()));
}

LogLevel level_of_letter(char letter) {
  if (letter == 'I' || letter == 'V') return LogLevel::info;
  if (letter == 'W') return LogLevel::warning;
  return letter == 'E' || letter == 'F' ? LogLevel::error : LogLevel::none;
}

bool is_host_character(char c) { return is_lower(c) || is_digit(c) || c == '.' || c == '-' || c == '_'; }

/// Each `take_…` reads one kind of layer from the front and returns its length, or 0.
class PrefixReader {
 public:
  explicit PrefixReader(View line, std::size_t at_least = 0) : rest_(line), at_least_(at_least) {}

  [[gnu::flatten]] LinePrefix read() {
    while (!rest_.empty()) {
      const bool is_collectors = prefix_.length < at_least_;
      const std::size_t blanks =
          span_of(rest_, [&](char c) { return c == ' ' || (is_collectors && c == '\t'); });
      std::size_t taken = take_layer(rest_.substr(blanks, longest_layer));
      if (taken == 0 && is_collectors)
        taken = span_of(rest_.substr(blanks), [](char c) { return c != ' ' && c != '\t'; });
      if (taken == 0) break;
      advance(blanks + taken);
      if (rest_.starts_with(' ') || (is_collectors && rest_.starts_with('\t'))) advance(1);
    }
    if (day_ && time_) prefix_.stamp = *day_ * 86'400.0 + *time_;
    return prefix_;
  }

 private:
  void advance(std::size_t count) {
    rest_.remove_prefix(count);
    prefix_.length += count;
  }

  std::size_t take_layer(View text) {
    if (text.empty()) return 0;
    if (const std::size_t taken = take_pytorch_rank(text)) return taken;
    if (text[0] == '[') return take_brackets(text);
    if (text[0] == '(') return take_parentheses(text);
    std::size_t taken = take_label(text);
    if (taken == 0) taken = take_time(text);
    if (taken == 0) taken = take_level(text);
    if (taken == 0) taken = take_host(text);
    return taken == 0 ? take_logger_part(text) : taken;
  }

  /// `[rank3]:`, which starts each line of most floods, without trying all that brackets may hold.
  std::size_t take_pytorch_rank(View text) {
    constexpr View start = "[rank";
    if (!text.starts_with(start)) return 0;
    const std::size_t end = span_of(text, is_digit, start.size());
    const auto rank = leading_number(text.substr(start.size()));
    if (!rank || !text.substr(end).starts_with("]:")) return 0;
    prefix_.rank = rank;
    return end + 2;
  }

  std::size_t take_brackets(View text) {
    std::size_t end = text.find(']');
    if (end == npos) return 0;
    if (const auto close = text.find(']', end + 1);
        text.starts_with("[[") && text.substr(end).starts_with("],") && close != npos) {
      prefix_.label =
          leading_number(text.substr(end + 2));  // Open MPI's name for a process: [[job,step],rank]
      return close + 1;
    }
    const View inside = trim(text.substr(1, end - 1));
    const View after = text.substr(++end);
    if (after.starts_with("<std") && after.size() >= 8) {  // Open MPI: [job,rank]<stderr>:
      prefix_.label = leading_number(inside.substr(inside.find(',') + 1));
      end += 8;
    } else if (!read_bracket_contents(inside, after)) {
      return 0;
    }
    return end + (text.substr(end).starts_with(':') ? 1 : 0);
  }

  bool read_bracket_contents(View inside, View after) {
    if (inside.empty() || inside.starts_with("Errno") || inside.starts_with("enforce fail")) return false;
    const std::size_t letters = span_of(inside, [](char c) { return is_lower(c) || is_upper(c); });
    const View word = inside.substr(0, letters);
    const auto number = leading_number(inside.substr(span_of(
        inside, [](char c) { return !is_alnum(c); }, letters)));
    if ((word == "rank" || word == "Rank" || word == "RANK") && number) {
      prefix_.rank = number;
    } else if (word == "default" && number) {
      prefix_.label = number;
    } else if (const auto plain = to_int(inside)) {
      // After NCCL's host:pid:tid it is a device; before a colon it numbers torchrun's failures.
      if (!prefix_.pid && !after.starts_with(':') && !time_) prefix_.label = plain;
    } else if (letters == 1 && level_of_letter(word[0]) != LogLevel::none) {
      prefix_.level = level_of_letter(word[0]);
      read_glog_time(inside.substr(1));
    } else if (inside == "warn" || inside == "warning") {
      prefix_.level = LogLevel::warning;
    } else if (take_level(inside) == 0) {
      for (std::size_t taken = 1; taken > 0; inside = trim(inside.substr(taken))) taken = take_time(inside);
    }
    return true;
  }

  /// Ray and vLLM: (Worker pid=123, ip=10.0.0.1)
  std::size_t take_parentheses(View text) {
    const std::size_t end = text.find(')');
    if (end == npos) return 0;
    const View inside = text.substr(1, end - 1);
    const auto pid = number_after(inside, "pid=");
    const bool is_date = !inside.empty() && time_.has_value() != (prefix_.level != LogLevel::none) &&
                         is_digit(inside[0]) && contains(inside, ":");
    if (!pid && !is_date && !inside.starts_with("raylet")) return 0;
    if (pid) prefix_.pid = pid;
    if (const auto rank = number_after(inside, "rank=")) prefix_.rank = rank;
    if (const auto ip = inside.find("ip="); ip != npos) {
      prefix_.host = inside.substr(ip + 3, span_of(inside.substr(ip + 3), is_host_character));
    }
    return end + 1;
  }

  /// srun --label
  std::size_t take_label(View text) {
    const std::size_t digits = span_of(text, is_digit);
    const View after = text.substr(digits);
    if (digits == 0 || digits > 6 || (after != ":" && !after.starts_with(": "))) return 0;
    prefix_.label = leading_number(text);
    return digits + 1;
  }

  /// A date, a time of day, or both in ISO form.
  std::size_t take_time(View text) {
    if (text.empty() || !is_digit(text[0])) return 0;
    const std::size_t end =
        span_of(text, [](char c) { return (c >= '+' && c <= ':') || c == 'T' || c == 'Z'; });
    if (end < text.size() && text[end] != ' ') return 0;
    const View token = text.substr(0, end);
    const std::size_t colon = token.find(':');
    const std::size_t dash = token.substr(0, colon).find_last_of("-/");
    const bool has_time = colon != npos && colon >= 2 && token.size() >= colon + 6 && token[colon + 3] == ':';
    const bool has_date =
        dash != npos && dash >= 2 && token.size() >= dash + 3 && !contains(token.substr(0, dash), ".");
    if (!has_time && !has_date) return 0;
    // With the year last, nothing tells the day from the month.
    if (has_date && token[dash] == '-' && span_of(token, is_digit, dash + 1) == dash + 3)
      set_day(to_int(token.substr(dash - 2, 2)), to_int(token.substr(dash + 1, 2)));
    if (has_time) read_time_of_day(token.substr(colon - 2));
    return end;
  }

  void set_day(std::optional<int> month, std::optional<int> day) {
    if (month && day && *month <= 12) day_ = *month * 31 + *day;
  }

  void read_time_of_day(View text) {
    const View seconds =
        text.substr(6, span_of(text.substr(6), [](char c) { return is_digit(c) || c == '.' || c == ','; }));
    const std::size_t point = span_of(seconds, is_digit);
    double fraction = 0;
    for (std::size_t at = span_of(seconds, is_digit, point + 1); at > point + 1; --at)
      fraction = (fraction + (seconds[at - 1] - '0')) / 10;
    time_ = leading_number(text).value_or(0) * 3600.0 + leading_number(text.substr(3)).value_or(0) * 60.0 +
            leading_number(seconds).value_or(0) + fraction;
  }

  /// MMDD hh:mm:ss, where c10d leaves out the month's leading zero.
  std::size_t read_glog_time(View text) {
    const std::size_t digits = span_of(text, is_digit);
    if (digits < 3 || digits > 4 || !text.substr(digits).starts_with(' ')) return 0;
    const std::size_t time = take_time(text.substr(digits + 1));
    if (time > 0) set_day(to_int(text.substr(0, digits - 2)), to_int(text.substr(digits - 2, 2)));
    return time;
  }

  std::size_t take_level(View text) {
    if (const LogLevel level = level_of_letter(text[0]); level != LogLevel::none) {
      const bool tensorflow = time_ && text.substr(1).starts_with(' ') && text.find(']') < text.find('[');
      if (const auto end = text.find(']');
          end != npos && (tensorflow || read_glog_time(text.substr(1)) > 0)) {
        prefix_.level = level;
        return end + 1;
      }
    }
#pragma GCC unroll 9
    for (const auto& [word, level] : level_words) {
      if (text[0] != word[0] || !text.starts_with(word) ||
          (text.size() > word.size() && is_alnum(text[word.size()])))
        continue;
      prefix_.level = level;
      if (!text.substr(word.size()).starts_with(':')) return word.size();
      // Python's default format is LEVEL:logger:message.
      const std::size_t name = span_of(
          text, [](char c) { return is_alnum(c) || c == '.' || c == '_'; }, word.size() + 1);
      return text.substr(name).starts_with(':') ? name + 1 : word.size() + 1;
    }
    return 0;
  }

  /// pdsh's `host: `, and NCCL's `host:pid:tid `.
  std::size_t take_host(View text) {
    if ((time_ || prefix_.rank) && text.find('[') == npos) return 0;  // Only NCCL's can follow these.
    const std::size_t end = span_of(text, [](char c) { return is_host_character(c) || is_upper(c); });
    const View name = text.substr(0, end);
    if (end == 0 || !text.substr(end).starts_with(':') || name.ends_with(".py") || name.ends_with(".sh"))
      return 0;
    const View after = text.substr(end + 1);
    const std::size_t ids = span_of(after, [](char c) { return is_digit(c) || c == ':'; });
    if (contains(after.substr(0, ids), ":") && after.substr(ids).starts_with(" [")) {
      prefix_.host = name;
      prefix_.pid = leading_number(after);
      return end + 1 + ids;
    }
    const bool host_like =
        name == "localhost" || (std::ranges::any_of(name, is_digit) && !contains(name, "_") &&
                                std::ranges::all_of(name, is_host_character) && !name.starts_with("python") &&
                                !name.starts_with("slurm") && !contains(name, ".so"));
    if (!host_like || !(after.empty() || after.starts_with(' ')) || time_ || prefix_.rank) return 0;
    prefix_.host = name;
    return end + 1;
  }

  /// What loggers put between time, level and message: separators, a logger's name, `file.py:12]`.
  std::size_t take_logger_part(View text) {
    if (!time_ && prefix_.level == LogLevel::none) return 0;
    const View token = text.substr(0, text.find(' '));
    const View after = text.substr(token.size());
    if (token == "-" || token == "|" || token == ":") return 1;
    if (token.ends_with(']') && contains(token, ":")) return token.size();
    const bool is_name =
        std::ranges::all_of(token, [](char c) { return is_alnum(c) || c == '.' || c == '_' || c == ':'; });
    if (is_name && token.ends_with(':') && after.starts_with(" [") && after.size() > 2 &&
        take_level(after.substr(2)) > 0)
      return token.size();
    return is_name && !token.ends_with(':') && (after.starts_with(" - ") || after.starts_with(" | "))
               ? token.size()
               : 0;
  }

  View rest_;
  std::size_t at_least_;
  LinePrefix prefix_;
  std::optional<int> day_;
  std::optional<double> time_;
};

}  // namespace

std::uint64_t LinePrefix::writer() const {
  if (rank) return static_cast<std::uint64_t>(*rank);
  const std::uint64_t numbers =
      static_cast<std::uint64_t>(label.value_or(-1)) << 32U | static_cast<std::uint32_t>(pid.value_or(-1));
  return std::hash<View>()(host) + numbers * 0x9E3779B97F4A7C15;
}

LinePrefix parse_prefix(std::string_view line, std::size_t at_least) {
  LinePrefix prefix = PrefixReader(line, at_least).read();
  // A progress bar ends without a newline, so the next rank's line is glued to it.
  if (const auto glued = line.find("[rank", prefix.length); glued != npos) {
    LinePrefix later = PrefixReader(line.substr(glued)).read();
    if (later.rank && contains(line.substr(glued, 14), "]:") && contains(line.substr(0, glued), "%|")) {
      later.length += glued;
      return later;
    }
  }
  return prefix;
}

}  // namespace gpurun
