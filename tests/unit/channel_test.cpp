#include <fcntl.h>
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

/// Our end of a connection whose other end is OpenSSL's alone.
class BesideOpenSsl {
 public:
  explicit BesideOpenSsl(bool as_server, const std::string& peers_key = "one key") : theirs_(peers_key) {
    for (const int end : {ends_.ours.get(), ends_.theirs.get()}) fcntl(end, F_SETFL, O_NONBLOCK);
    SSL_set_fd(peer(), ends_.theirs.get());
    as_server ? SSL_set_connect_state(peer()) : SSL_set_accept_state(peer());
    Handshake handshake(ours_, ends_.ours.get(), as_server);
    auto state = handshake.advance();
    for (int round = 0; round < 3; ++round) {
      SSL_do_handshake(peer());
      if (state == Handshake::State::wants_to_read) state = handshake.advance();
    }
    is_open = state == Handshake::State::done;
    records = handshake.take_records();
  }

  SSL* peer() { return peer_.get(); }

  std::string peer_seals(std::string_view text) {
    SSL_write(peer(), text.data(), static_cast<int>(text.size()));
    std::string bytes(1U << 16U, '\0');
    bytes.resize(static_cast<std::size_t>(read(ends_.ours.get(), bytes.data(), bytes.size())));
    return bytes;
  }

  std::string peer_opens(std::string_view record) {
    write_all(ends_.ours.get(), record);
    std::string text(Records::max_text_bytes, '\0');
    text.resize(std::max(0, SSL_read(peer(), text.data(), static_cast<int>(text.size()))));
    return text;
  }

  bool is_open = false;
  Records records{"", ""};

 private:
  Security ours_{"one key"};
  Security theirs_;
  DescriptorPair ends_ = make_socket_pair(SOCK_STREAM);
  std::unique_ptr<SSL, decltype(&SSL_free)> peer_{SSL_new(theirs_.context.get()), SSL_free};
};

TEST(Channel, RecordsAreThoseOfOpenSslHoweverTheyAreCut) {
  std::mt19937 random(1);
  for (const bool as_server : {true, false}) {
    BesideOpenSsl link(as_server);
    ASSERT_TRUE(link.is_open);
    if (as_server) SSL_set_block_padding(link.peer(), 256);
    // Past 256, so that the count in the nonce takes a second byte.
    for (int count = 0; count < 300; ++count) {
      const std::size_t size = count == 0 ? Records::max_text_bytes : 1 + random() % 500;
      const std::string text = random_letters(random, size - 1) + '\0';
      ASSERT_EQ(link.peer_opens(link.records.seal(text).value_or("")), text);
      const std::string bytes = link.peer_seals(text + text);
      std::string opened;
      for (std::size_t at = 0, piece = 1 + random() % 700; at < bytes.size(); at += piece)
        opened += link.records.open(bytes.substr(at, piece)).value_or("refused");
      ASSERT_EQ(opened, text + text);
    }
    EXPECT_FALSE(link.records.seal(std::string(Records::max_text_bytes + 1, 'a')));
  }
}

TEST(Channel, AnotherKeyGivesNoRecords) {
  for (const bool as_server : {true, false}) {
    BesideOpenSsl link(as_server, "another key");
    EXPECT_FALSE(link.is_open);
    EXPECT_FALSE(link.records.seal("hello"));
  }
}

TEST(Channel, ARecordWithAnyBitChangedIsRefused) {
  const std::string one(32, '1');
  const std::string other(32, '2');
  const std::string record = Records(one, other).seal("go").value_or("");
  ASSERT_EQ(Records(other, one).open(record), "go");
  for (std::size_t bit = 0; bit < 8 * record.size(); ++bit) {
    std::string changed = record + std::string(Records::max_text_bytes, 'a');
    changed[bit / 8] = static_cast<char>(changed[bit / 8] ^ 1 << bit % 8);
    Records receiver(other, one);
    EXPECT_FALSE(receiver.open(changed)) << bit;
    EXPECT_FALSE(receiver.open(record)) << bit;
  }
}

TEST(Channel, OnlyThePeersNextDataIsTaken) {
  BesideOpenSsl repeated(true);
  const std::string record = repeated.peer_seals("go");
  EXPECT_EQ(repeated.records.open(record), "go");
  EXPECT_FALSE(repeated.records.open(record));

  BesideOpenSsl skipped(true);
  skipped.peer_seals("abort");
  EXPECT_FALSE(skipped.records.open(skipped.peer_seals("go")));

  BesideOpenSsl reflected(true);
  EXPECT_FALSE(reflected.records.open(reflected.records.seal("go").value_or("")));
  EXPECT_FALSE(BesideOpenSsl(true).records.open(record));

  BesideOpenSsl rekeyed(true);
  SSL_key_update(rekeyed.peer(), SSL_KEY_UPDATE_NOT_REQUESTED);
  EXPECT_FALSE(rekeyed.records.open(rekeyed.peer_seals("go").substr(0, 27)));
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
