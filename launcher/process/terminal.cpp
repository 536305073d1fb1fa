#include "process/terminal.hpp"

#include <fcntl.h>
#include <sys/ioctl.h>

#include <array>
#include <cstdlib>
#include <cstring>

namespace gpurun {

std::optional<DescriptorPair> open_terminal_like(int real) {
  Descriptor master(posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC));
  std::array<char, 64> name{};
  if (!master || unlockpt(master.get()) != 0 || ptsname_r(master.get(), name.data(), name.size()) != 0) {
    return std::nullopt;
  }
  Descriptor slave(open(name.data(), O_RDWR | O_NOCTTY | O_CLOEXEC));
  termios modes{};
  if (!slave || tcgetattr(real, &modes) != 0) return std::nullopt;
  modes.c_oflag &= ~static_cast<tcflag_t>(OPOST);  // The real terminal does that, once.
  tcsetattr(slave.get(), TCSANOW, &modes);
  copy_terminal_size(real, master.get());
  return DescriptorPair{std::move(master), std::move(slave)};
}

bool copy_terminal_size(int real, int stand_in) {
  winsize wanted{};
  winsize current{};
  if (ioctl(real, TIOCGWINSZ, &wanted) != 0 || ioctl(stand_in, TIOCGWINSZ, &current) != 0) return false;
  return std::memcmp(&wanted, &current, sizeof wanted) != 0 && ioctl(stand_in, TIOCSWINSZ, &wanted) == 0;
}

ModeMirror::ModeMirror(int stand_in, int real) : stand_in_(stand_in), real_(real) {
  tcgetattr(stand_in_, &last_);
}

void ModeMirror::update() {
  termios now{};
  if (tcgetattr(stand_in_, &now) != 0) return;
  const bool same = now.c_iflag == last_.c_iflag && now.c_oflag == last_.c_oflag &&
                    now.c_lflag == last_.c_lflag && std::memcmp(now.c_cc, last_.c_cc, sizeof now.c_cc) == 0;
  termios real{};
  if (same || tcgetattr(real_, &real) != 0) return;
  // Only what changed: the job may have set other modes on the real terminal, through stdin.
  for (const auto flags : {&termios::c_iflag, &termios::c_oflag, &termios::c_lflag}) {
    tcflag_t changed = now.*flags ^ last_.*flags;
    if (flags == &termios::c_oflag) changed &= ~static_cast<tcflag_t>(OPOST);
    real.*flags = (real.*flags & ~changed) | (now.*flags & changed);
  }
  for (std::size_t i = 0; i < NCCS; ++i) {
    if (now.c_cc[i] != last_.c_cc[i]) real.c_cc[i] = now.c_cc[i];
  }
  tcsetattr(real_, TCSANOW, &real);
  last_ = now;
}

}  // namespace gpurun
