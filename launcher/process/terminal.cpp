#include "process/terminal.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/ioctl.h>

#include <array>
#include <cstdlib>
#include <cstring>
#include <system_error>

namespace gpurun {
namespace {

Descriptor open_other_end(int master, int flags) {
  std::array<char, 64> name{};
  if (ptsname_r(master, name.data(), name.size()) != 0) return {};
  return Descriptor(open(name.data(), flags | O_NOCTTY | O_CLOEXEC));
}

/// A terminal serves one read at a time, so even an empty one is turned away while another waits.
bool has_waiting_reader(int master) {
  const Descriptor slave = open_other_end(master, O_RDONLY | O_NONBLOCK);
  char none = 0;
  return slave && read(slave.get(), &none, 0) < 0 && errno == EAGAIN;
}

}  // namespace

std::optional<DescriptorPair> open_terminal_like(int real) {
  Descriptor master(posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC));
  if (!master || unlockpt(master.get()) != 0) return std::nullopt;
  Descriptor slave = open_other_end(master.get(), O_RDWR);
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

KeyForwarder::KeyForwarder(int stand_in, int real)
    : stand_in_(fcntl(stand_in, F_DUPFD_CLOEXEC, 0)), real_(real), thread_([this] { run(); }) {}

KeyForwarder::~KeyForwarder() {
  stopping_ = true;
  thread_.join();
}

void KeyForwarder::run() {
  const Descriptor keyboard(open("/dev/tty", O_RDONLY | O_NONBLOCK | O_CLOEXEC));
  constexpr int patience_ms = 50;
  while (keyboard && !stopping_) {
    if (!wait_readable(keyboard.get(), patience_ms)) continue;
    char key = 0;
    // In the background, a read would stop the whole job.
    if (tcgetpgrp(real_) == getpgrp() && has_waiting_reader(stand_in_.get()) &&
        read(keyboard.get(), &key, 1) == 1)
      write_all(stand_in_.get(), {&key, 1});
    poll(nullptr, 0, 2);
  }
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
  try {
    if ((now.c_lflag & ICANON) != 0) keys_.reset();
    if ((now.c_lflag & ICANON) == 0 && !keys_) keys_.emplace(stand_in_, real_);
  } catch (const std::system_error&) {
    keys_.reset();  // With no thread to be had, the output still flows.
  }
}

}  // namespace gpurun
