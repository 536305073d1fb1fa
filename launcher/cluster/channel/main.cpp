// Carries the lines of one gpurun to the other members of its job. It is a process of its own so that a
// gpurun without members loads no TLS, and a fault here costs no job. cluster/channel_link.hpp is its other
// end.
//
//   job-channel coordinator|member|either make-key|given-key KEY_FILE PORT,... HOST,...

#include <ifaddrs.h>
#include <sys/resource.h>

#include <boost/asio/connect.hpp>
#include <boost/asio/ip/v6_only.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>
#include <boost/asio/read_until.hpp>
#include <map>

#include "base/descriptor.hpp"
#include "base/text.hpp"
#include "cluster/channel/key_file.hpp"
#include "cluster/channel/transport.hpp"

namespace gpurun::channel {
namespace {

using Error = boost::system::error_code;
using namespace std::chrono_literals;

void tell(const std::string& event) { write_all(STDOUT_FILENO, event + "\n"); }

/// Empty if no interface has it.
std::string interface_with(const asio::ip::address& address) {
  if (address.is_loopback()) return "lo";
  ifaddrs* all = nullptr;
  if (getifaddrs(&all) != 0) return {};
  std::string name;
  for (const ifaddrs* entry = all; entry != nullptr; entry = entry->ifa_next) {
    const int family = entry->ifa_addr == nullptr ? AF_UNSPEC : entry->ifa_addr->sa_family;
    if (family != AF_INET && family != AF_INET6) continue;
    Tcp::endpoint own;
    std::memcpy(own.data(), entry->ifa_addr, family == AF_INET ? sizeof(sockaddr_in) : sizeof(sockaddr_in6));
    if (own.address() == address) name = entry->ifa_name;
  }
  freeifaddrs(all);
  return name;
}

class Channel {
 public:
  Channel(const std::string& secret, Strings ports, Strings hosts)
      : security_(secret), ports_(std::move(ports)), hosts_(std::move(hosts)) {}

  void run(const std::string& role) {
    // Of several that may be the coordinator, it is the one on the first host that gets the first port.
    const bool is_coordinator =
        role == "coordinator" ? listen(ports_.size()) : role == "either" && is_first_host() && listen(1);
    if (role == "coordinator" && !is_coordinator)
      return tell(fmt::format("problem port {} is taken", ports_[0]));
    if (is_coordinator) tell("coordinating");
    if (is_coordinator) accept_next();
    if (!is_coordinator) dial();
    read_order();
    io_.run();
  }

 private:
  bool is_first_host() {
    Error error;
    const auto found = resolver_.resolve(hosts_[0], ports_[0], error);
    return std::any_of(found.begin(), found.end(),
                       [](const auto& entry) { return !interface_with(entry.endpoint().address()).empty(); });
  }

  bool listen(std::size_t candidates) {
    for (std::size_t i = 0; i < candidates; ++i) {
      Error error;
      Tcp protocol = Tcp::v6();
      if (acceptor_.open(protocol, error)) acceptor_.open(protocol = Tcp::v4(), error);
      acceptor_.set_option(asio::ip::v6_only(false), error);
      acceptor_.set_option(Tcp::acceptor::reuse_address(true), error);
      const auto port = static_cast<asio::ip::port_type>(to_int(ports_[i]).value_or(0));
      if (!acceptor_.bind({protocol, port}, error) && !acceptor_.listen(SOMAXCONN, error)) return true;
      acceptor_.close(error);
    }
    return false;
  }

  void adopt(int number, Tcp::socket socket, const std::function<void(bool was_open)>& on_close) {
    const auto connection = connections_[number] = std::make_shared<Connection>(std::move(socket), security_);
    connection->on_open = [this, number] {
      const auto address = connections_.at(number)->own_address();
      if (!interfaces_.contains(address)) interfaces_[address] = interface_with(address);
      tell(fmt::format("joined {} {} {}", number, address.to_string(), interfaces_[address]));
    };
    connection->on_line = [number](const std::string& line) {
      tell(fmt::format("from {} {}", number, line));
    };
    connection->on_close = [this, number, on_close] {
      const auto closed = connections_.extract(number).mapped();
      const bool was_open = closed->is_open();
      if (was_open) tell(fmt::format("lost {} {}", number, closed->has_timed_out() ? "timeout" : "hangup"));
      if (leaving_ && connections_.empty()) io_.stop();
      if (!leaving_) on_close(was_open);
    };
    connection->start(acceptor_.is_open());
  }

  // NOLINTBEGIN(misc-no-recursion): each call only queues the next.
  void accept_next() {
    acceptor_.async_accept([this](Error error, Tcp::socket socket) {
      if (leaving_) return;
      if (error) return after(200ms, [this] { accept_next(); });
      adopt(++last_number_, std::move(socket), [this](bool was_open) {
        if (!was_open && !std::exchange(saw_stranger_, true)) tell("stranger");
      });
      accept_next();
    });
  }

  void dial() {
    resolver_.async_resolve(hosts_[host_], ports_[port_], [this](Error error, const auto& addresses) {
      if (error) return try_next_host("the name does not resolve");
      auto socket = std::make_shared<Tcp::socket>(io_);
      after(5s, [socket] { socket->close(); });
      asio::async_connect(*socket, addresses, [this, socket](Error failure, const Tcp::endpoint& /*chosen*/) {
        timer_.cancel();
        if (failure)
          return try_next_host(failure == asio::error::connection_refused ? "nothing listens there"
                                                                          : "no answer");
        adopt(0, std::move(*socket), [this](bool was_open) {
          if (was_open && !std::exchange(was_dropped_, false)) return start_over();
          if (!was_open) tell("stranger");
          try_next_port(was_open ? "" : "what listens there has another key");
        });
      });
    });
  }

  /// A later port is tried only when someone else holds the one before, as the coordinator does.
  void try_next_port(const std::string& problem) {
    note_problem(problem);
    was_answered_ = true;
    if (++port_ < ports_.size()) return dial();
    try_next_host("");
  }

  void try_next_host(const std::string& problem) {
    if (!was_answered_) note_problem(problem);
    port_ = 0;
    if (++host_ < hosts_.size()) return dial();
    start_over();
  }

  void start_over() {
    if (!problem_.empty() && problem_ != told_problem_) tell("unreached " + (told_problem_ = problem_));
    problem_.clear();
    was_answered_ = false;
    host_ = port_ = 0;
    constexpr int eager_rounds = 60;
    after(++rounds_ < eager_rounds ? std::min(rounds_ * 25ms, 500ms) : 3000ms, [this] { dial(); });
  }

  void note_problem(const std::string& problem) {
    if (!problem.empty()) problem_ = fmt::format("{}:{}: {}", hosts_[host_], ports_[port_], problem);
  }

  /// `NUMBER LINE`, `* LINE` for all that `admit NUMBER` has named, or `drop NUMBER`.
  void read_order() {
    asio::async_read_until(orders_, asio::dynamic_buffer(unread_), '\n',
                           [this](Error error, std::size_t length) {
                             if (error) return leave();
                             const std::size_t space = std::min(unread_.find(' '), length - 1);
                             obey(unread_.substr(0, space),
                                  std::make_shared<std::string>(unread_, space + 1, length - space - 1));
                             unread_.erase(0, length);
                             read_order();
                           });
  }
  // NOLINTEND(misc-no-recursion)

  void obey(const std::string& verb, const Connection::Line& rest) {
    if (verb == "*") {
      std::erase_if(admitted_, [](const auto& connection) { return connection.expired(); });
      for (const auto& connection : admitted_) connection.lock()->send(rest);
      return;
    }
    const bool names_one = verb == "admit" || verb == "drop";
    const auto connection =
        connections_.find(to_int(names_one ? trim(*rest) : std::string_view(verb)).value_or(-1));
    if (connection == connections_.end()) return;
    if (verb == "admit") admitted_.push_back(connection->second);
    if (verb == "drop") {
      was_dropped_ = true;
      connection->second->close_when_sent();
    }
    if (!names_one) connection->second->send(rest);
  }

  void leave() {
    leaving_ = true;
    Error ignored;
    acceptor_.close(ignored);
    for (const auto& [number, connection] : connections_) connection->close_when_sent();
    if (connections_.empty()) io_.stop();
    after(1000ms, [this] { io_.stop(); });
  }

  void after(std::chrono::milliseconds delay, std::function<void()> action) {
    timer_.expires_after(delay);
    timer_.async_wait([action = std::move(action)](Error error) {
      if (!error) action();
    });
  }

  asio::io_context io_{1};
  Security security_;
  Strings ports_;
  Strings hosts_;
  Tcp::resolver resolver_{io_};
  Tcp::acceptor acceptor_{io_};
  asio::steady_timer timer_{io_};
  asio::posix::stream_descriptor orders_{io_, STDIN_FILENO};
  std::string unread_;
  std::map<int, std::shared_ptr<Connection>> connections_;
  std::vector<std::weak_ptr<Connection>> admitted_;
  std::map<asio::ip::address, std::string> interfaces_;
  std::string problem_;
  std::string told_problem_;
  std::size_t host_ = 0;
  std::size_t port_ = 0;
  int rounds_ = 0;
  int last_number_ = 0;
  bool was_answered_ = false;
  bool was_dropped_ = false;
  bool saw_stranger_ = false;
  bool leaving_ = false;
};

}  // namespace
}  // namespace gpurun::channel

int main(int argc, char** argv) {
  using namespace gpurun;
  try {
    const Strings words(argv + 1, argv + argc);
    rlimit files{};
    getrlimit(RLIMIT_NOFILE, &files);
    files.rlim_cur = files.rlim_max;
    setrlimit(RLIMIT_NOFILE, &files);
    OPENSSL_init_ssl(OPENSSL_INIT_NO_LOAD_CONFIG, nullptr);
    channel::Channel channel(channel::read_key_file(words.at(2), words.at(1) == "make-key"),
                             split(words.at(3), ','), split(words.at(4), ','));
    channel.run(words.at(0));
    _exit(0);  // A name lookup may still be waiting for its server.
  } catch (const std::exception& error) {
    write_all(STDOUT_FILENO, fmt::format("problem {}\n", error.what()));
  }
  return 1;
}
