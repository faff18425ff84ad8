// PATCH changes everything that it names, or nothing.

#include "admin_test.hpp"
#include "support/eventually.hpp"
#include "support/gate.hpp"

#include <gmock/gmock.h>
#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>
#include <chrono>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

namespace millrace::test {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::EndsWith;
using testing::HasSubstr;

boost::json::value settings_of(const answer& pool) {
  boost::json::object settings;
  for (const std::string& key : lines{"core_threads", "max_threads", "keep_alive", "allow_core_timeout",
                                      "queue_capacity", "on_full", "wait_timeout", "grow"}) {
    settings[key] = pool.at('/' + key);
  }
  return settings;
}

using AdminPatch = admin_test;

TEST_F(AdminPatch, ChangesEverySettingAtOnce) {
  const std::string wanted =
      R"({"core_threads":4,"max_threads":16,"keep_alive":0.25,"allow_core_timeout":true,
      "queue_capacity":"unbounded","on_full":"wait","wait_timeout":0.5,"grow":"eager"})";
  EXPECT_EQ(settings_of(patch(wanted)), boost::json::parse(wanted));
  EXPECT_EQ(settings_of(get("/pools/work")), boost::json::parse(wanted));
  EXPECT_EQ(work.config().keep_alive, 250ms);
  EXPECT_EQ(work.config().on_full, rejection::wait(500ms));
}

TEST_F(AdminPatch, MoreCoreThreadsClearABacklog) {
  const blocker stuck(work, 2);
  auto behind = work.submit([] {});
  EXPECT_EQ(patch(R"({"core_threads":3,"max_threads":3})").status, 200);
  EXPECT_TRUE(behind.wait_for(patience));
}

TEST_F(AdminPatch, AdaptiveGrowthClearsABacklogAndShowsInTheDump) {
  const blocker stuck(work, 2);
  auto behind = work.submit([] {});
  EXPECT_TRUE(get("/pools/work/dump?format=json").at("/sizing").is_null());
  EXPECT_EQ(patch(R"({"max_threads":8,"grow":"adaptive"})").status, 200);
  EXPECT_TRUE(behind.wait_for(patience));
  EXPECT_TRUE(
      eventually([&] { return get("/pools/work/dump?format=json").at("/sizing/reason") == "no_backlog"; }));
}

TEST_F(AdminPatch, TakesBackWhatGetGave) {
  const std::vector<pool_update> updates{
      {.keep_alive = 1ns, .on_full = rejection::wait(100ms)},
      {.keep_alive = std::chrono::nanoseconds::max(),
       .queue_capacity = unbounded,
       .on_full = rejection::custom([](task, boost::system::error_code) {})}};
  for (const pool_update& update : updates) {
    work.reconfigure(update);
    EXPECT_EQ(patch(serialize(settings_of(get("/pools/work")))).status, 200);
    EXPECT_THAT(audited(), ElementsAre(EndsWith(": no change")));
    EXPECT_EQ(work.config().keep_alive, update.keep_alive);
    EXPECT_EQ(work.config().on_full, update.on_full);
  }
}

TEST_F(AdminPatch, AWaitKeepsItsTimeoutUntilThePolicyChanges) {
  work.reconfigure({.on_full = rejection::wait(5s)});
  EXPECT_EQ(patch(R"({"on_full":"wait"})").at("/wait_timeout"), 5);
  EXPECT_EQ(patch(R"({"wait_timeout":7})").at("/wait_timeout"), 7);
  EXPECT_EQ(patch(R"({"on_full":"discard"})").at("/wait_timeout"), "never");
}

TEST_F(AdminPatch, TakesOtherSpellingsOfAValue) {
  EXPECT_EQ(patch(R"({"max_threads":4.0})").at("/max_threads"), 4);
  EXPECT_EQ(patch(R"({"max_threads":1e1})").at("/max_threads"), 10);
  EXPECT_EQ(patch("\xEF\xBB\xBF {\r\n \"max_threads\" : 5 }\n").at("/max_threads"), 5);
  EXPECT_EQ(patch(R"({"queue_capacity":"handoff"})").at("/queue_capacity"), 0);
  EXPECT_EQ(patch(R"({"queue_capacity":18446744073709551615})").at("/queue_capacity"), "unbounded");
  EXPECT_EQ(patch(R"({"keep_alive":1e300})").at("/keep_alive"), "never");
}

TEST_F(AdminPatch, TakesAnyContentTypeAndFraming) {
  const lines as_curl_sends{"Content-Type: application/x-www-form-urlencoded"};
  EXPECT_EQ(patch(R"({"max_threads":3})", as_curl_sends).at("/max_threads"), 3);

  const std::string chunked = head("PATCH /pools/work", {"Transfer-Encoding: chunked", "Connection: close"});
  EXPECT_EQ(exchange(chunked + "8\r\n{\"max_th\r\n9\r\nreads\":4}\r\n0\r\n\r\n").at("/max_threads"), 4);

  const raw_client client = connect(head("PATCH /pools/work", {"Content-Length: 2", "Expect: 100-continue"}));
  EXPECT_EQ(client.read(25), "HTTP/1.1 100 Continue\r\n\r\n");
  client.send("{}");
  EXPECT_EQ(client.read(12), "HTTP/1.1 200");
}

TEST_F(AdminPatch, ABadFieldGetsItsCauseAndChangesNothing) {
  const std::vector<std::pair<std::string, std::string>> causes{
      {R"("threads":4)", R"(field "threads")"},
      {R"("name":"other")", R"(read-only field "name")"},
      {R"("max_threads":"4")", "max_threads must be a whole number"},
      {R"("max_threads":null)", "not null"},
      {R"("max_threads":true)", "not true"},
      {R"("max_threads":[4])", "not [4]"},
      {R"("max_threads":4.5)", "whole number that is not negative, not 4.5"},
      {R"("core_threads":-1)", "not negative"},
      {R"("core_threads":-1e30)", "not negative"},
      {R"("core_threads":3)", "core_threads"},
      {R"("core_threads":5,"max_threads":3)", "max_threads"},
      {R"("core_threads":0,"max_threads":0)", "max_threads"},
      {R"("max_threads":65537)", "max_threads"},
      {R"("max_threads":4294967300)", "max_threads"},
      {R"("max_threads":18446744073709551620)", "too large"},
      {R"("queue_capacity":1e999)", "too large"},
      {R"("max_threads":4,"max_threads":5)", "more than once"},
      {R"("max_threads":{"a":1},"max_thread\u0073":5)", "more than once"},
      {R"("keep_alive":-0.5)", "keep_alive"},
      {R"("keep_alive":"60s")", "number of seconds"},
      {R"("allow_core_timeout":1)", "true or false"},
      {R"("on_full":"custom")", R"("caller_runs")"},
      {R"("wait_timeout":5)", "on_full"},
      {R"("grow":"fast")", R"("queue_first", "eager")"},
      {R"("max_threads":[[[[1]]]])", "nested more than 4 deep"},
  };
  const std::string before = get("/pools/work").body;
  for (const auto& [fields, cause] : causes) {
    EXPECT_TRUE(is_refusal(patch(R"({"grow":"eager",)" + fields + '}'), 400, cause)) << fields;
    EXPECT_EQ(get("/pools/work").body, before) << fields;
  }
  EXPECT_EQ(audited(), lines{});
}

TEST_F(AdminPatch, TheBodyMustBeOneObject) {
  for (const char* body : {"", "[]", "4", "null", "max_threads=4", "{'max_threads':4}", R"({"max_threads":4)",
                           R"({"max_threads":4} {})", R"({"max_threads":NaN})", "{\"\xff\":1}"}) {
    EXPECT_TRUE(is_refusal(patch(body), 400, "must be a JSON object")) << body;
  }
  EXPECT_TRUE(is_refusal(patch(std::string(4000, '[')), 400, "nested"));
  EXPECT_EQ(work.config().max_threads, 2U);
}

TEST_F(AdminPatch, ReportsEachChangeOnce) {
  EXPECT_EQ(patch(R"({"core_threads":4,"max_threads":16,"grow":"queue_first"})").status, 200);
  EXPECT_THAT(audited(),
              ElementsAre(testing::MatchesRegex(R"(pool "work" reconfigured by 127\.0\.0\.1:[0-9]+: )"
                                                "core_threads 2 -> 4, max_threads 2 -> 16")));
}

TEST_F(AdminPatch, ACallbackThatThrowsLosesNeitherTheChangeNorItsRecord) {
  serve({.on_change = [](const admin_change&) { throw std::runtime_error("the log is full"); }});
  testing::internal::CaptureStderr();
  const answer given = patch(R"({"max_threads":3})");
  EXPECT_THAT(testing::internal::GetCapturedStderr(),
              HasSubstr(R"(max_threads 2 -> 3; on_change threw "the log is full")"));
  EXPECT_EQ(given.at("/max_threads"), 3);
}

TEST_F(AdminPatch, TheCallbackMayRemoveThePool) {
  serve({.on_change = [this](const admin_change& change) { server->remove(change.after.name); }});
  EXPECT_EQ(patch(R"({"max_threads":3})").status, 200);
  EXPECT_EQ(get("/pools/work").status, 404);
}

}  // namespace
}  // namespace millrace::test
