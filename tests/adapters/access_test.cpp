// Who may ask. The foreign names are only header values: every request goes to the test's own server.

#include "admin_test.hpp"

#include <array>
#include <string>

namespace millrace::test {
namespace {

constexpr std::array data_paths{"/metrics", "/pools", "/pools/work", "/pools/work/dump", "/pools/unknown"};
constexpr const char* resize = R"({"max_threads":9})";

using AdminWithoutToken = admin_test;

TEST_F(AdminWithoutToken, AcceptsItsOwnNames) {
  for (const char* name : {"127.0.0.1:", "localhost:", "LocalHost:"}) {
    const std::string host = name + port();
    EXPECT_EQ(patch("{}", {"Host: " + host}).status, 200);
    EXPECT_EQ(patch("{}", {"Host: " + host, "Origin: http://" + host}).status, 200);
  }
}

TEST_F(AdminWithoutToken, RefusesAnotherHost) {
  const std::string own = "127.0.0.1:" + port();
  for (const std::string& host : lines{"other.example:" + port(), "localhost.other.example:" + port(),
                                       "127.0.0.1", "", own + "0", own + "@other.example"}) {
    SCOPED_TRACE(host);
    EXPECT_TRUE(is_refusal(patch(resize, {"Host: " + host, "Origin: http://" + host}), 403, "Host"));
    EXPECT_TRUE(is_refusal(get("/", {"Host: " + host}), 403, "Host"));
    for (const char* path : data_paths) EXPECT_TRUE(is_refusal(get(path, {"Host: " + host}), 403, "Host"));
  }
  EXPECT_EQ(work.config().max_threads, 2U);
}

TEST_F(AdminWithoutToken, RefusesAnotherOrigin) {
  const std::string own = "127.0.0.1:" + port();
  for (const std::string& origin :
       lines{"http://other.example", "null", "https://" + own, "http://" + own + "0", "http://127.0.0.1"}) {
    const answer given = patch(resize, {"Origin: " + origin});
    EXPECT_TRUE(is_refusal(given, 403, "Origin")) << origin;
    EXPECT_EQ(given.field("Access-Control-Allow-Origin"), "");
  }
  EXPECT_EQ(work.config().max_threads, 2U);
}

TEST_F(AdminWithoutToken, RefusesAMissingOrRepeatedField) {
  const std::string own = "127.0.0.1:" + port();
  EXPECT_TRUE(is_refusal(exchange("GET /pools HTTP/1.0\r\n\r\n"), 403, "Host"));
  EXPECT_TRUE(is_refusal(get("/pools", {"Host: " + own, "Host: other.example"}), 400, "Host"));
  EXPECT_TRUE(is_refusal(get("/pools", {"Origin: http://" + own, "Origin: null"}), 403, "Origin"));
}

class AdminWithToken : public admin_test {
 protected:
  AdminWithToken() { serve({.token = "s3cret"}); }
};

TEST_F(AdminWithToken, NeedsItForEveryRouteWithData) {
  for (const char* path : data_paths) {
    const answer given = get(path);
    EXPECT_TRUE(is_refusal(given, 401, "Authorization: Bearer")) << path;
    EXPECT_TRUE(given.field("WWW-Authenticate").starts_with("Bearer"));
  }
  EXPECT_EQ(get("/").status, 200);
}

TEST_F(AdminWithToken, RefusesANearMiss) {
  for (const std::string& offered : lines{"Bearer", "Bearer s3cre", "Bearer s3crets", "Bearer s3crets3cret",
                                          "Bearer S3CRET", "Bearer x3cret", "Basic s3cret", "s3cret"}) {
    EXPECT_TRUE(is_refusal(patch(resize, {"Authorization: " + offered}), 401, "token")) << offered;
  }
  EXPECT_EQ(work.config().max_threads, 2U);
}

TEST_F(AdminWithToken, TakesAnyHostWithIt) {
  for (const std::string& offered : lines{"Bearer s3cret", "bearer s3cret", "Bearer   s3cret "}) {
    EXPECT_EQ(patch(resize, {"Authorization: " + offered, "Host: proxy.example"}).at("/max_threads"), 9);
  }
}

}  // namespace
}  // namespace millrace::test
