#include "cli/commands.hpp"
#include "history/snapshots.hpp"
#include "views/status_json.hpp"
#include "views/status_screen.hpp"

namespace gpurun {

int status_command(const Arguments& arguments) {
  if (arguments.words.size() > 1) throw UserError("`gpurun status` takes one run");
  const Status status = find_run(arguments.words.empty() ? "" : arguments.words[0]);
  if (arguments.has("json")) {
    print(json_status(status, 2));
    return 0;
  }
  // A terminal wraps a long line by itself, and a file should have all of it.
  constexpr ScreenSize size{.columns = 400, .rows = 20};
  for (const ScreenLine& line : draw_status(status, size, wall_clock_now())) print(line.text + "\n");
  return 0;
}

}  // namespace gpurun
