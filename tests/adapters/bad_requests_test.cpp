// Malformed, truncated, oversized and slow requests are refused, and the server goes on serving.

#include "admin_test.hpp"
#include "support/eventually.hpp"

#include <chrono>
#include <cstddef>
#include <deque>
#include <random>
#include <set>
#include <string>
#include <thread>

namespace millrace::test {
namespace {

using namespace std::chrono_literals;

const std::string patch_line = "PATCH /pools/work";

std::string repeated(const std::string& text, int times) {
  std::string all;
  while (times-- > 0) all += text;
  return all;
}

class AdminBadRequest : public admin_test {
 protected:
  void TearDown() override { EXPECT_EQ(get("/pools/work").at("/max_threads"), 2); }

  [[nodiscard]] answer send_only(const std::string& bytes) const {
    const raw_client client = connect(bytes);
    client.finish_sending();
    return answer(client.read_to_end());
  }
};

TEST_F(AdminBadRequest, Malformed) {
  for (const std::string& sent : lines{
           "hello there\r\n\r\n",
           "\x16\x03\x01\x02\x01\x01",  // How TLS begins.
           "GET /pools HTTP/9.9\r\n\r\n",
           "GET /a b HTTP/1.1\r\n\r\n",
           head("GET /pools", {"no colon"}),
           head(patch_line, {"Content-Length: -1"}),
           head(patch_line, {"Content-Length: " + std::string(30, '9')}),
           head(patch_line, {"Content-Length: 2", "Content-Length: 3"}),
           head(patch_line, {"Content-Length: 2", "Transfer-Encoding: chunked"}),
           head(patch_line, {"Transfer-Encoding: chunked"}) + "zz\r\n",
           head(patch_line, {"Transfer-Encoding: gzip"}) + head("GET /pools"),
       }) {
    SCOPED_TRACE(sent);
    EXPECT_TRUE(is_refusal(exchange(sent), 400, "not valid HTTP"));
  }
}

TEST_F(AdminBadRequest, TruncatedAtEveryByte) {
  const std::string whole = head(patch_line, {"Content-Length: 18"}) + R"({"max_threads":9} )";
  for (std::size_t length = 1; length < whole.size(); ++length) {
    EXPECT_TRUE(is_refusal(send_only(whole.substr(0, length)), 400, "not valid HTTP")) << length;
  }
}

TEST_F(AdminBadRequest, AnEmptyChunkedBodyInPieces) {
  const std::string header = head(patch_line, {"Transfer-Encoding: chunked", "Connection: close"});
  const std::string body = "0\r\n\r\n";
  const raw_client client = connect(header);
  for (std::size_t length = 0; length < body.size(); ++length) {
    // The server has one thread, so by this answer it has read the last piece too.
    EXPECT_TRUE(is_refusal(send_only(header + body.substr(0, length)), 400, "not valid HTTP")) << length;
    client.send(body.substr(length, 1));
  }
  EXPECT_TRUE(is_refusal(answer(client.read_to_end()), 400, "JSON object"));
}

TEST_F(AdminBadRequest, DamagedAtRandom) {
  const std::string whole = head("PATCH /pools/w%6Frk", {"Content-Length: 16"}) + R"({"grow":"eager"})";
  const std::set<int> sensible{200, 400, 403, 404, 405};
  std::mt19937 dice(1);
  for (int round = 0; round < 500; ++round) {
    std::string damaged = whole;
    const std::size_t place = dice() % damaged.size();
    damaged[place] = static_cast<char>(dice());
    EXPECT_TRUE(sensible.contains(send_only(damaged).status)) << damaged;
  }
}

TEST_F(AdminBadRequest, HeaderPastItsLimit) {
  const auto head_of = [this](std::size_t size) {
    const std::size_t bare = head("GET /pools", {"Connection: close", "X: "}).size();
    return head("GET /pools", {"Connection: close", "X: " + std::string(size - bare, 'x')});
  };
  EXPECT_EQ(exchange(head_of(8192)).status, 200);
  for (const std::string& sent : lines{head_of(8193), head_of(100'000), "GET /" + std::string(20'000, 'x'),
                                       "GET / HTTP/1.1\r\n" + repeated("X: y\r\n", 5000)}) {
    EXPECT_TRUE(is_refusal(exchange(sent), 431, "8192 bytes")) << sent.size();
  }
}

TEST_F(AdminBadRequest, BodyPastItsLimit) {
  EXPECT_EQ(patch("{}" + std::string(4094, ' ')).status, 200);
  EXPECT_TRUE(is_refusal(patch(R"({"max_threads":9})" + std::string(4080, ' ')), 413, "4096 bytes"));
  EXPECT_TRUE(is_refusal(patch(std::string(200'000, ' ')), 413, "4096 bytes"));

  const std::string chunked = head(patch_line, {"Transfer-Encoding: chunked"});
  for (const std::string& sent : lines{head(patch_line, {"Content-Length: 1000000000"}),
                                       chunked + repeated("400\r\n" + std::string(0x400, ' ') + "\r\n", 5)}) {
    EXPECT_TRUE(is_refusal(exchange(sent), 413, "4096 bytes")) << sent.size();
  }
}

TEST_F(AdminBadRequest, AChunkExtensionWithoutEnd) {
  const answer given =
      exchange(head(patch_line, {"Transfer-Encoding: chunked"}) + "1;" + std::string(50'000, 'x'));
  // Boost 1.91 has a limit of its own, which comes before the server's.
  EXPECT_TRUE(given.status == 400 ? is_refusal(given, 400, "chunk extension")
                                  : is_refusal(given, 413, "4096 bytes"));
}

TEST_F(AdminBadRequest, TheStalestConnectionsMakeWay) {
  serve({.limits = {.connections = 4}});
  std::deque<raw_client> stalled;
  for (int count = 0; count < 20; ++count) stalled.emplace_back(server->port(), "GET /po");

  EXPECT_EQ(get("/metrics").status, 200);
  for (; stalled.size() > 3; stalled.pop_front()) EXPECT_EQ(stalled.front().read_to_end(), "");
  for (const raw_client& client : stalled) EXPECT_TRUE(client.is_waiting());
}

TEST_F(AdminBadRequest, AClientThatNeverReadsHoldsUpNobody) {
  const raw_client deaf = connect(repeated(head("GET /admin.js"), 1000));
  for (int count = 0; count < 20; ++count) EXPECT_EQ(get("/pools").status, 200);
}

TEST_F(AdminBadRequest, SlowClientsAreCutOff) {
  serve({.limits = {.timeout = 2s}});
  const raw_client silent = connect();
  const raw_client without_body = connect(head(patch_line, {"Content-Length: 20"}));
  const raw_client idle = connect(head("GET /pools"));
  const raw_client trickling = connect("GET /");

  // Slow enough never to reach the header's limit.
  EXPECT_TRUE(eventually([&] {
    std::this_thread::sleep_for(20ms);
    return !trickling.send("x");
  }));
  EXPECT_EQ(silent.read_to_end(), "");
  EXPECT_EQ(without_body.read_to_end(), "");
  EXPECT_EQ(answer(idle.read_to_end()).status, 200);
}

}  // namespace
}  // namespace millrace::test
