// Plays the watchers of many hosts with eight ranks each, as the job of a gpurun that listens for them.
//
//   many_hosts HOSTS
//
// Prints "joined" once all are welcome. Their ranks make progress until a line comes on stdin. Then the last
// rank is stuck, and all others wait for it.
#include <sys/resource.h>

#include <boost/asio/posix/stream_descriptor.hpp>
#include <boost/asio/steady_timer.hpp>
#include <cstdio>

#include "base/files.hpp"
#include "cluster/channel/key_file.hpp"
#include "cluster/channel/transport.hpp"
#include "remote/protocol.hpp"

namespace gpurun::channel {
namespace {

constexpr int ranks_per_host = 8;

class ManyHosts {
 public:
  ManyHosts(const HeadAddress& head, int hosts)
      : head_(head), security_(read_key_file(head.key_file, true)), hosts_(hosts) {}

  void run() {
    for (int host = 0; host < hosts_; ++host) join(host);
    stdin_.async_wait(asio::posix::descriptor_base::wait_read, [this](auto /*error*/) { is_stuck_ = true; });
    beat();
    io_.run();
  }

 private:
  static std::string name_of(int host) { return fmt::format("node{}", host); }

  static void send(Connection& connection, const std::vector<Event>& records) {
    for (const auto& line : pack(records)) connection.send(std::make_shared<std::string>(line + "\n"));
  }

  void join(int host) {
    Tcp::socket socket(io_);
    const Tcp::endpoint head(asio::ip::address_v4::loopback(),
                             static_cast<asio::ip::port_type>(std::stoi(head_.ports[0])));
    for (boost::system::error_code error; socket.connect(head, error); socket.close()) usleep(10'000);
    Connection& link = *links_.emplace_back(std::make_shared<Connection>(std::move(socket), security_));
    link.on_open = [this, &link, host] {
      send(link, {{.text = "watcher",
                   .host = name_of(host),
                   .fields = {{"token", head_.token}, {"id", name_of(host)}}}});
    };
    link.on_line = [this, &link, host, step = 0](const std::string& order) mutable {
      if (order == "welcome" && ++welcome_ == hosts_) std::puts("joined");
      std::fflush(stdout);
      if (!is_stuck_) ++step;
      if (order == "welcome" || order.starts_with("ask"))
        send(link, records_of(host, order == "welcome", step));
    };
    link.on_close = [] {};
    link.start(false);
    io_.poll();
  }

  [[nodiscard]] std::vector<Event> records_of(int host, bool is_first, int step) const {
    const std::string world = fmt::to_string(hosts_ * ranks_per_host);
    std::vector<Event> records;
    for (int local = 0; local < ranks_per_host; ++local) {
      const int rank = host * ranks_per_host + local;
      const auto add = [&](const char* name, Fields fields) {
        fields["kind"] = name;
        records.push_back(
            {EventKind::process, 0, name, -1, rank, 100 + local, name_of(host), std::move(fields)});
      };
      if (is_first) {
        add("hello",
            {{"parent", "99"}, {"torch", "1"}, {"host", name_of(host)}, {"rank", fmt::to_string(rank)}});
        add("init", {{"method", "env"},
                     {"rank", fmt::to_string(rank)},
                     {"world", world},
                     {"address", "node0"},
                     {"port", "29500"},
                     {"backend", "nccl"},
                     {"backends", "gloo,nccl"},
                     {"torch", "2.9.0"},
                     {"where", "/home/user/train.py:20"}});
        add("watching", {{"thread", "200"}, {"dump_signal", "61"}});
        add("met", {{"world", world}});
        add("training", {});
        continue;
      }
      Fields sample{{"counts", fmt::format("0={0},1={0},2={0}", step)}};
      if (is_stuck_) sample["stack"] = stack_;
      if (is_stuck_ && rank + 1 < hosts_ * ranks_per_host)
        sample.insert({{"group", "0"}, {"operation", "all_reduce"}});
      add("sample", std::move(sample));
    }
    return records;
  }

  void beat() {  // NOLINT(misc-no-recursion): it only queues the next.
    for (const auto& link : links_) {
      if (link->is_open()) send(*link, {{.text = "beat"}});
    }
    timer_.expires_after(
        std::chrono::duration_cast<std::chrono::milliseconds>(std::chrono::duration<double>(beat_interval)));
    timer_.async_wait([this](auto /*error*/) { beat(); });  // NOLINT(misc-no-recursion)
  }

  HeadAddress head_;
  asio::io_context io_{1};
  Security security_;
  asio::posix::stream_descriptor stdin_{io_, STDIN_FILENO};
  asio::steady_timer timer_{io_};
  int hosts_;
  std::string stack_ = join_lines();
  std::vector<std::shared_ptr<Connection>> links_;
  int welcome_ = 0;
  bool is_stuck_ = false;

  static std::string join_lines() {
    return gpurun::join(
               Strings(15,
                       "/opt/env/lib/python3.12/site-packages/torch/nn/modules/module.py:1784 in _call_impl"),
               "\n") +
           "\n/home/user/train.py:120 in main";
  }
};

}  // namespace
}  // namespace gpurun::channel

int main(int argc, char** argv) {
  using namespace gpurun;
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = files.rlim_max;
  setrlimit(RLIMIT_NOFILE, &files);
  try {
    const auto head = HeadAddress::read(environment_value(head_variable));
    if (!head || argc != 2) return 2;
    channel::ManyHosts(*head, std::stoi(argv[1])).run();
  } catch (const std::exception& error) {
    std::fprintf(stderr, "many_hosts: %s\n", error.what());
  }
  return 1;
}
