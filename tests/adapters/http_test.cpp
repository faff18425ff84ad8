// What RFC 9110 and RFC 9112 ask of a server. Foreign names are only text in a request to the test's own.

#include "admin_test.hpp"

#include <gmock/gmock.h>
#include <string>
#include <utility>
#include <vector>

namespace millrace::test {
namespace {

using AdminHttp = admin_test;

TEST_F(AdminHttp, TakesATargetInAbsoluteForm) {
  const std::string own = "127.0.0.1:" + port();
  EXPECT_EQ(get("http://" + own + "/pools/work").at("/name"), "work");
  EXPECT_EQ(get("HTTP://" + own + "/pools/work/dump?format=json").at("/name"), "work");
  EXPECT_EQ(get("http://" + own).body, get("/").body);
  EXPECT_EQ(get("http://" + own + "?from=/bookmark").body, get("/").body);
}

TEST_F(AdminHttp, AnAbsoluteTargetOverridesHost) {
  EXPECT_EQ(get("http://localhost:" + port() + "/pools", {"Host: other.example"}).status, 200);
  for (const char* target : {"http://other.example/pools", "http:///pools"}) {
    EXPECT_TRUE(is_refusal(get(target), 403, "Host")) << target;
  }
}

TEST_F(AdminHttp, Version10IsNotToldToContinue) {
  const raw_client client = connect("PATCH /pools/work HTTP/1.0\r\nHost: 127.0.0.1:" + port() +
                                    "\r\nExpect: 100-continue\r\nContent-Length: 2\r\n\r\n");
  // The server has one thread, so by this answer it has read the header above.
  EXPECT_EQ(get("/pools").status, 200);
  client.send("{}");
  EXPECT_EQ(answer(client.read_to_end()).status, 200);
}

TEST_F(AdminHttp, Version11NeedsExactlyOneHost) {
  for (const char* token : {"", "s3cret"}) {
    serve({.token = token});
    const std::string host = "Host: 127.0.0.1:" + port() + "\r\n";
    const std::string rest = "Authorization: Bearer s3cret\r\nConnection: close\r\n\r\n";
    const std::string twice = host + host;
    for (const std::string& start : lines{"GET /pools HTTP/1.1\r\n", "GET /pools HTTP/1.1\r\n" + twice,
                                          "GET /pools HTTP/1.0\r\n" + twice}) {
      EXPECT_TRUE(is_refusal(exchange(start + rest), 400, "one Host")) << start;
    }
  }
  EXPECT_EQ(exchange("GET /pools HTTP/1.0\r\nAuthorization: Bearer s3cret\r\n\r\n").status, 200);
}

TEST_F(AdminHttp, EveryAnswerHasADate) {
  for (const answer& given : {get("/"), get("/none"), exchange("hello there\r\n\r\n")}) {
    EXPECT_THAT(given.field("Date"),
                testing::MatchesRegex("[A-Z][a-z]{2}, [0-9]{2} [A-Z][a-z]{2} 2[0-9]{3} [0-9:]{8} GMT"));
  }
}

TEST_F(AdminHttp, NoAnswerToHeadHasABody) {
  const std::vector<std::pair<std::string, int>> statuses{
      {head("HEAD /pools", {"Content-Length: 5000"}), 413},
      {head("HEAD /pools", {"X: " + std::string(20'000, 'x')}), 431},
      {head("HEAD /" + std::string(20'000, 'x')), 431},
      {head("HEAD /pools", {"no colon"}), 400},
      {"HEAD /pools HTTP/9.9\r\n\r\n", 400},
      {head("HEAD /none", {"Connection: close"}), 404}};
  for (const auto& [sent, status] : statuses) {
    const answer given = exchange(sent);
    EXPECT_EQ(given.status, status);
    EXPECT_EQ(given.body, "") << sent.substr(0, 40);
  }
}

TEST_F(AdminHttp, EmptyLinesBeforeARequestAreSkipped) {
  const std::string last = head("GET /pools/work", {"Connection: close"});
  EXPECT_EQ(exchange("\r\n" + last).status, 200);
  EXPECT_EQ(answer(exchange(head("HEAD /pools") + "\r\n\r\n" + last).body).at("/name"), "work");

  const raw_client in_pieces = connect("\r");
  EXPECT_EQ(get("/pools").status, 200);
  in_pieces.send("\n" + last);
  EXPECT_EQ(answer(in_pieces.read_to_end()).status, 200);

  const raw_client without_request = connect("\r\n");
  without_request.finish_sending();
  EXPECT_EQ(without_request.read_to_end(), "");
}

}  // namespace
}  // namespace millrace::test
