#include <langinfo.h>
#include <unistd.h>

#include <clocale>

#include "base/files.hpp"
#include "cli/commands.hpp"
#include "history/snapshots.hpp"
#include "views/status_screen.hpp"

// Its macros would take the place of `erase`, `move` and `timeout` in the rest of this folder.
#define NCURSES_NOMACROS
#include <curses.h>

namespace gpurun {
namespace {

/// The terminal, for as long as this lives.
class Screen {
 public:
  Screen() {
    std::setlocale(LC_CTYPE, "");
    // A packaged gpurun was built where the descriptions of terminals lie elsewhere.
    setenv("TERMINFO_DIRS", "/etc/terminfo:/lib/terminfo:/usr/share/terminfo", 0);
    screen_ = newterm(nullptr, stdout, stdin);
    if (screen_ == nullptr)
      throw UserError(fmt::format("this machine knows no terminal `{}`", environment_value("TERM")),
                      "set TERM=xterm, or use `gpurun status`");
    cbreak();
    noecho();
    curs_set(0);
    wtimeout(stdscr, 1000);
    if (!has_colors() || !environment_value("NO_COLOR").empty()) return;
    start_color();
    use_default_colors();
    using enum ScreenLine::Tone;
    for (const auto& [tone, colour] :
         {std::pair{good, COLOR_GREEN}, {warning, COLOR_YELLOW}, {bad, COLOR_RED}})
      init_pair(static_cast<short>(tone), static_cast<short>(colour), -1);
  }
  ~Screen() {
    endwin();
    delscreen(screen_);
  }
  Screen(const Screen&) = delete;
  Screen& operator=(const Screen&) = delete;

  static void show(const Status& status) {
    const bool has_blocks = std::string_view(nl_langinfo(CODESET)) == "UTF-8";
    werase(stdscr);
    for (int row = 0;
         const auto& [text, tone] : draw_status(status, {COLS, LINES - 1, has_blocks}, wall_clock_now())) {
      wattr_set(stdscr, tone == ScreenLine::Tone::plain ? A_NORMAL : A_BOLD, static_cast<short>(tone),
                nullptr);
      mvwaddstr(stdscr, row++, 0, text.c_str());
    }
    wattr_set(stdscr, A_DIM, 0, nullptr);
    mvwaddstr(stdscr, LINES - 1, 0, "q quits");
    wrefresh(stdscr);
  }

 private:
  SCREEN* screen_;
};

void follow(Status& status) {
  const Screen screen;
  for (int key = 0; key != 'q' && key != 'Q';) {
    Screen::show(status);
    const Seconds asked = monotonic_now();
    key = wgetch(stdscr);
    // A terminal that has hung up gives no key, at once and for ever.
    if (key == ERR && monotonic_now() < asked + 0.01 && isatty(STDIN_FILENO) != 1) return;
    if (status.state == RunState::ended) continue;
    try {
      status = find_run(status.run.id);
    } catch (const UserError&) {
      status.state = RunState::lost;
    }
  }
}

}  // namespace

int top_command(const Arguments& arguments) {
  if (arguments.words.size() > 1) throw UserError("`gpurun top` takes one run");
  Status status = find_run(arguments.words.empty() ? "" : arguments.words[0]);
  if (isatty(STDOUT_FILENO) == 1 && isatty(STDIN_FILENO) == 1) {
    follow(status);
  } else {
    for (const ScreenLine& line : draw_status(status, {.has_blocks = true}, wall_clock_now()))
      print(line.text + "\n");
  }
  return 0;
}

}  // namespace gpurun
