#include <gtest/gtest.h>

#include <random>

#include "base/descriptor.hpp"
#include "base/text.hpp"
#include "cluster/channel/transport.hpp"

namespace gpurun::channel {
namespace {

std::string random_letters(std::mt19937& random, std::size_t size) {
  std::string text(size, ' ');
  std::ranges::generate(text, [&] { return static_cast<char>('a' + random() % 26); });
  return text;
}

/// A connection over loopback, whose client sends one line and then `raw` bytes that bypass TLS.
struct Exchange {
  Exchange(const std::string& clients_key, const std::string& raw) {
    asio::io_context io;
    Security servers("one key");
    Security clients(clients_key);
    Tcp::acceptor acceptor(io, {asio::ip::address_v4::loopback(), 0});
    Tcp::socket socket(io);
    socket.connect(acceptor.local_endpoint());
    const int descriptor = socket.native_handle();
    const auto client = std::make_shared<Connection>(std::move(socket), clients);
    const auto server = std::make_shared<Connection>(acceptor.accept(), servers);
    client->on_open = [&] {
      client->send(std::make_shared<std::string>("first\n"));
      write_all(descriptor, raw);
      client->send(std::make_shared<std::string>("second\n"));
      client->close_when_sent();
    };
    server->on_line = [&](const std::string& line) { received.push_back(line); };
    server->on_open = server->on_close = client->on_close = [] {};
    client->start(false);
    server->start(true);
    io.run();
    opened = {client->is_open(), server->is_open()};
  }

  std::pair<bool, bool> opened;
  Strings received;
};

TEST(Channel, OpensOnlyWithTheSameKey) {
  EXPECT_EQ(Exchange("one key", "").received, (Strings{"first", "second"}));
  const Exchange stranger("another key", "");
  EXPECT_EQ(stranger.opened, std::pair(false, false));
  EXPECT_EQ(stranger.received, Strings());
}

TEST(Channel, BytesThatThePeerDidNotSealEndIt) {
  for (const std::string& raw :
       {std::string("go\n"), fmt::format("\x17\x03\x03{}\x20{}", '\0', std::string(32, 'a'))})
    EXPECT_EQ(Exchange("one key", raw).received, Strings{"first"});
}

TEST(Channel, LongLinesPassASmallSocketWholeAndInOrder) {
  asio::io_context io;
  Security security("one key");
  Tcp::acceptor acceptor(io, {asio::ip::address_v4::loopback(), 0});
  Tcp::socket socket(io);
  socket.connect(acceptor.local_endpoint());
  socket.set_option(Tcp::socket::send_buffer_size(20'000));
  const auto sender = std::make_shared<Connection>(std::move(socket), security);
  const auto receiver = std::make_shared<Connection>(acceptor.accept(), security);
  std::mt19937 random(2);
  Strings sent;
  Strings received;
  for (const std::size_t size : {0, 16'383, 16'384, 200'000, 1, 200'000})
    sent.push_back(random_letters(random, size));
  sender->on_open = [&] {
    for (const auto& line : sent) sender->send(std::make_shared<std::string>(line + "\n"));
    sender->close_when_sent();
  };
  receiver->on_line = [&](const std::string& line) { received.push_back(line); };
  receiver->on_open = receiver->on_close = sender->on_close = [] {};
  sender->start(false);
  receiver->start(true);
  io.run();
  EXPECT_TRUE(received == sent);
}

}  // namespace
}  // namespace gpurun::channel
