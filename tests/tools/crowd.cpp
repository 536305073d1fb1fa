// Plays every member of a job but member 0, each on a TLS connection of its own.
//
//   crowd KEY_FILE PORT MEMBERS PLAN
//
// Prints "joined" once all are welcome. When member 0's launcher fails they report as victims and vote for
// PLAN; it prints the seconds from the first member's `end` to the last one's `go`, and they succeed.

#include <sys/resource.h>

#include <cstdio>

#include "base/duration.hpp"
#include "base/text.hpp"
#include "cluster/channel/key_file.hpp"
#include "cluster/channel/transport.hpp"
#include "cluster/message.hpp"

namespace gpurun::channel {
namespace {

using Kind = Message::Kind;

/// Of the size that a node with eight ranks reports.
Finding victim_on(int member) {
  Finding victim{
      .cause = "network.connection-lost",
      .role = Role::consequence,
      .summary = fmt::format("rank {} lost its connection to another process", 8 * member),
      .rank = 8 * member,
      .frame = "/home/user/project/train.py:120 in main",
      .evidence = {{"stderr", 1, "RuntimeError: Connection closed by peer " + std::string(400, '.')}},
      .advice = {std::string(130, '.')}};
  for (int local = 1; local < 8; ++local) victim.also_ranks.insert(8 * member + local);
  return victim;
}

class Crowd {
 public:
  explicit Crowd(const Strings& words)
      : security_(read_key_file(words.at(0), false)),
        coordinator_(asio::ip::address_v4::loopback(),
                     static_cast<asio::ip::port_type>(std::stoi(words.at(1)))),
        size_(std::stoi(words.at(2)) - 1),
        plan_(words.at(3)) {}

  bool run() {
    for (int member = 1; member <= size_; ++member) join(member);
    io_.run();
    return gone_ahead_ == size_;
  }

 private:
  static void send(Connection& connection, const Message& message) {
    connection.send(std::make_shared<std::string>(encode(message) + "\n"));
  }

  void join(int member) {
    Tcp::socket socket(io_);
    for (boost::system::error_code error; socket.connect(coordinator_, error); socket.close()) usleep(10'000);
    Connection& connection =
        *members_.emplace_back(std::make_shared<Connection>(std::move(socket), security_));
    connection.on_open = [&connection, member] {
      send(connection, {.kind = Kind::hello,
                        .attempt = 1,
                        .member = member,
                        .host = fmt::format("node{}", member),
                        .text = "crowd"});
    };
    connection.on_line = [this, &connection, member](const std::string& line) {
      answer(connection, member, kind_of(line));
    };
    connection.on_close = [] {};
    connection.start(false);
    io_.poll();
  }

  /// Real members each read the verdict on their own processor, at the same time.
  Kind kind_of(const std::string& line) {
    if (line != last_line_) last_kind_ = decode_message(last_line_ = line).value_or(Message()).kind;
    return last_kind_;
  }

  void answer(Connection& connection, int member, Kind heard) {
    if (heard == Kind::welcome && ++welcome_ == size_) std::puts("joined");
    if (heard == Kind::end) {
      if (first_end_ == 0) first_end_ = monotonic_now();
      send(connection, {.kind = Kind::report, .attempt = 1, .yes = true, .cause = victim_on(member)});
    }
    if (heard == Kind::verdict)
      send(connection, {.kind = Kind::vote, .attempt = 1, .yes = true, .text = plan_});
    if (heard == Kind::go) {
      if (++gone_ahead_ == size_) std::printf("%.3f\n", monotonic_now() - first_end_);
      send(connection, {.kind = Kind::done, .attempt = 2});
    }
    std::fflush(stdout);
  }

  asio::io_context io_{1};
  Security security_;
  Tcp::endpoint coordinator_;
  int size_;
  std::string plan_;
  std::vector<std::shared_ptr<Connection>> members_;
  std::string last_line_;
  Kind last_kind_ = Kind::hello;
  int welcome_ = 0;
  int gone_ahead_ = 0;
  Seconds first_end_ = 0;
};

}  // namespace
}  // namespace gpurun::channel

int main(int argc, char** argv) {
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = files.rlim_max;
  setrlimit(RLIMIT_NOFILE, &files);
  OPENSSL_init_ssl(OPENSSL_INIT_NO_LOAD_CONFIG, nullptr);
  try {
    return gpurun::channel::Crowd({argv + 1, argv + argc}).run() ? 0 : 1;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "crowd: %s\n", error.what());
    return 2;
  }
}
