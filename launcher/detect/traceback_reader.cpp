#include "detect/traceback_reader.hpp"

#include <algorithm>
#include <array>

namespace gpurun {
namespace {

using View = std::string_view;
using Kind = TracebackLine::Kind;
constexpr std::size_t max_writers = 4096;
constexpr int max_continuation_lines = 8;

struct Frame {
  View file;
  View line;
  View function;
};

/// File "train.py", line 13, in main
std::optional<Frame> parse_frame(View text) {
  const auto start = text.find("File \"");
  const auto end = text.find("\", line ", start);
  if (start == View::npos || end == View::npos || end < start + 6) return std::nullopt;
  View rest = text.substr(end + 8);
  const View number = rest.substr(0, rest.find_first_not_of("0123456789"));
  const auto in = rest.find(" in ");
  rest = in == View::npos ? View() : trim(rest.substr(in + 4));
  return Frame{text.substr(start + 6, end - start - 6), number, rest.substr(0, rest.find(' '))};
}

bool is_library_file(View file) {
  constexpr std::array markers{"site-packages",  "dist-packages",   "/lib/python", "/lib64/python",
                               "\\lib\\",        "\\Lib\\",         "<frozen ",    "_gpurun_",
                               "torchinductor_", "<eval_with_key>", ".pyx"};
  const bool is_entry_point = contains(file, "/bin/") && !file.ends_with(".py");
  return is_entry_point || std::ranges::any_of(markers, [&](View marker) { return contains(file, marker); });
}

bool ends_like_an_exception(View name) {
  constexpr std::array endings{"Error", "Exception", "Interrupt"};
  return name != "Error" && std::ranges::any_of(endings, [&](View ending) { return name.ends_with(ending); });
}

/// `Name: message` or a bare `Name`. Right after frames any capitalised name will do.
bool is_exception_line(View text, bool after_frames) {
  const auto is_name_character = [](char c) { return is_alnum(c) || c == '.' || c == '_'; };
  const View name(text.begin(), std::ranges::find_if_not(text, is_name_character));
  View rest = text.substr(name.size());
  if (name.empty() || is_digit(name[0]) || name.ends_with('.')) return false;
  // Ray adds the original type, and two ranks that write at once double the name.
  if (rest.starts_with('(') && contains(rest, "): ")) rest.remove_prefix(rest.find("): ") + 1);
  if (!rest.empty() && rest != ":" && !rest.starts_with(": ")) return false;
  const View type = name.substr(name.rfind('.') + 1);
  if (after_frames) {
    const bool class_like =
        is_upper(type[0]) && std::ranges::any_of(type, is_lower) && !type.ends_with("Warning");
    // Another process's "Epoch: 3" may fall between the frames and the exception.
    const bool plain_word = !contains(name, ".") && std::ranges::count_if(type, is_upper) == 1;
    return ends_like_an_exception(type) ||
           (contains(name, ".") && (type == "error" || type == "timeout" || type == "gaierror")) ||
           (class_like && !plain_word);
  }
  // "MeanSquaredError: 0.12" is a metric.
  const View message = trim(rest.substr(std::min<std::size_t>(1, rest.size())));
  const bool is_metric =
      to_double(message.substr(0, message.find_first_of(" ,"))) && contains(message.substr(0, 8), ".");
  return ends_like_an_exception(type) && !message.empty() && !is_metric;
}

/// Code and values as rich, loguru and IPython print them.
bool looks_like_source(View text) {
  constexpr std::array starts{"raise ",         "│",       "└",        "❱",       "--> ",   "---> ",
                              "----> ",         "-> ",     ">>> ",     "except ", "print(", "assert ",
                              "warnings.warn(", "logger.", "logging.", "# ",      "+ ",     "++ "};
  const auto digits = text.find_first_not_of("0123456789");
  const bool numbered_code = digits != View::npos && digits > 0 && text.substr(digits).starts_with("     ");
  return numbered_code || std::ranges::any_of(starts, [&](View start) { return text.starts_with(start); });
}

}  // namespace

std::string user_frame_in(View line) {
  const auto frame = parse_frame(line);
  if (!frame || is_library_file(frame->file)) return {};
  return printable(
      cat(frame->file, ":", frame->line, frame->function.empty() ? "" : " in ", frame->function));
}

Strings TracebackReader::triggers() {
  return {"Traceback (most recent call last)",
          ", line ",
          "Error: ",
          "Exception: ",
          "Exception ignored",
          "terminated with the following error",
          "--- Logging error ---"};
}

bool TracebackReader::is_unfinished() const {
  return std::ranges::any_of(writers_, [](const auto& entry) {
    const Writer& writer = entry.second;
    return writer.in_frames && writer.open_tracebacks > 0 && !writer.tangled && writer.current.has_frames &&
           !writer.current.ignored;
  });
}

void TracebackReader::begin_traceback(Writer& writer, bool is_warning) {
  if (!writer.chained) {
    if (!writer.announced) writer.current = {};
    writer.current.chain = log_.new_chain();
    writer.current.ignored = writer.current.ignored || is_warning;
  }
  writer.current.frame.clear();
  writer.tangled = writer.in_frames && writer.open_tracebacks > 0;
  writer.open_tracebacks = writer.tangled ? writer.open_tracebacks + 1 : 1;
  writer.chained = writer.announced = false;
  writer.in_frames = true;
  writer.frame_indent = View::npos;
  writer.continuation_lines = 0;
}

bool TracebackReader::read_scaffolding(Writer& writer, View body, bool is_warning) {
  const View text = trim(body);
  if (text.starts_with("During handling of the above exception") ||
      text.starts_with("The above exception was the direct cause")) {
    writer.chained = writer.current.chain != 0;
  } else if (text.starts_with("Exception ignored") || text.starts_with("--- Logging error ---")) {
    writer.current = {.ignored = true};
    writer.announced = true;
  } else if (text.starts_with("-- Process ") && contains(text, "terminated with the following error")) {
    writer.current = {.rank = to_int(text.substr(11, text.find(' ', 11) - 11))};
    writer.announced = true;
  } else if (contains(text, "Traceback (most recent call last)")) {
    // A DataLoader quotes the traceback of its worker inside its own exception.
    writer.chained = writer.chained || text.starts_with("Original Traceback");
    begin_traceback(writer, is_warning);
    // A logger may put the message and the header on one line.
    return text.starts_with("Traceback") || text.starts_with("Original");
  } else if (parse_frame(text)) {
    if (!writer.in_frames) {
      // Frames straight after a message belong to it, as in Dynamo's "from user code:".
      writer.chained = writer.continuation_lines > 0;
      begin_traceback(writer, is_warning);
      writer.open_tracebacks = 0;
    }
    writer.frame_indent = body.find_first_not_of(' ');
    writer.current.has_frames = true;
    if (std::string frame = user_frame_in(text); !frame.empty()) writer.current.frame = std::move(frame);
  } else {
    return false;
  }
  return true;
}

TracebackLine TracebackReader::read(const std::string& writer_name, View body, bool is_warning) {
  if (writers_.size() >= max_writers && !writers_.contains(writer_name)) writers_.clear();
  Writer& writer = writers_[writer_name];
  const View text = trim(body);
  const std::size_t indent = body.find_first_not_of(' ');
  // Python prints the line that raised a warning under it.
  const bool under_warning = std::exchange(writer.after_warning, contains(text, "Warning: ")) && indent == 2;

  if (text.empty() || read_scaffolding(writer, body, is_warning)) return {.kind = Kind::scaffolding};
  const bool under_frame =
      writer.in_frames && writer.frame_indent != View::npos && indent > writer.frame_indent;
  if (under_frame || under_warning || looks_like_source(text)) return {.kind = Kind::source};

  if (is_exception_line(text, writer.in_frames)) {
    const bool wrapped = !writer.in_frames && writer.continuation_lines >= max_continuation_lines - 1;
    if (!writer.in_frames && !wrapped) writer.current = {.chain = log_.new_chain()};
    TracebackLine line = writer.current;
    line.kind = Kind::exception;
    if (writer.tangled) line.frame.clear();
    writer.in_frames = writer.open_tracebacks > 1;
    writer.open_tracebacks = std::max(0, writer.open_tracebacks - 1);
    writer.continuation_lines = max_continuation_lines;
    return line;
  }
  // Whatever follows frames that had no header was no traceback: a stack dump, or Dynamo's note.
  if (writer.open_tracebacks == 0) writer.in_frames = false;
  if (writer.continuation_lines == 0) return {};
  --writer.continuation_lines;
  TracebackLine line = writer.current;
  line.kind = Kind::continuation;
  return line;
}

}  // namespace gpurun
