// What each route answers, while pools come and go.

#include "admin_test.hpp"
#include "support/eventually.hpp"
#include "support/gate.hpp"
#include "support/limiter_request.hpp"

#include <gmock/gmock.h>
#include <boost/json/parse.hpp>
#include <chrono>
#include <stop_token>
#include <string>
#include <thread>

namespace millrace::test {
namespace {

using namespace std::chrono_literals;
using testing::AnyOf;
using testing::HasSubstr;
using testing::Not;

class AdminRoutes : public admin_test {
 protected:
  [[nodiscard]] lines names() const {
    lines all;
    const boost::json::value pools = get("/pools").json();
    for (const auto& pool : pools.as_array()) all.emplace_back(pool.at("name").as_string());
    return all;
  }
};

TEST_F(AdminRoutes, LimitersAreListedByNameUntilTheyAreRemoved) {
  test_limiter sockets({.name = "sockets\xFF", .capacity = 1});
  test_limiter bytes({.name = "bytes", .capacity = 10});
  server->add(sockets);
  server->add(bytes);
  const auto held = bytes.try_acquire(7);
  const answer both = get("/limiters");
  EXPECT_EQ(both.at("/0"), boost::json::parse(R"({"name":"bytes", "capacity":10, "in_use":7, "waiters":0,
      "acquired":1, "rejected":0, "expired":0, "cancelled":0})"));
  EXPECT_EQ(both.at("/1/name"), "sockets\xEF\xBF\xBD");
  EXPECT_THAT(get("/metrics").body, HasSubstr("millrace_limiter_in_use{limiter=\"bytes\"} 7"));
  EXPECT_TRUE(is_refusal(ask("DELETE /limiters"), 405, "GET"));
  EXPECT_TRUE(server->remove_limiter("bytes"));
  EXPECT_EQ(get("/limiters").json().as_array().size(), 1U);
}

TEST_F(AdminRoutes, APoolShowsItsSettingsAndStatistics) {
  for (int count = 0; count < 100; ++count) work.submit([] {}).get();
  ASSERT_TRUE(work.wait_idle(patience));

  const answer pool = get("/pools/work");
  EXPECT_EQ(pool.field("Content-Type"), "application/json");
  const boost::json::value expected = boost::json::parse(R"({
      "name":"work", "core_threads":2, "max_threads":2, "keep_alive":60, "allow_core_timeout":false,
      "queue_capacity":8, "on_full":"abort", "wait_timeout":"never", "grow":"queue_first", "timing":true,
      "state":"running", "pool_size":2, "largest_pool_size":2, "active_threads":0, "queue_size":0,
      "pending_handlers":0, "scheduled":0, "waiting_producers":0, "accepted":100, "completed":100, "failed":0,
      "rejected":0, "ran_in_caller":0, "evicted":0, "expired":0, "cancelled":0, "abandoned":0,
      "handlers_completed":0, "timed_out":0, "strand_accepted":0})");
  for (const auto& field : expected.as_object()) {
    EXPECT_EQ(pool.at('/' + std::string(field.key())), field.value()) << field.key();
  }
  EXPECT_EQ(pool.at("/run_time/count"), 100);
  EXPECT_EQ(pool.at("/queue_wait/buckets").as_array().size(), histogram::bucket_count);
}

TEST_F(AdminRoutes, PoolsAreListedByNameUntilRemovedOrDestroyed) {
  const test_pool removed({.name = "a"});
  {
    const test_pool destroyed({.name = "b"});
    server->add(destroyed);
    server->add(removed);
    EXPECT_EQ(names(), (lines{"a", "b", "work"}));
  }
  server->remove("a");
  EXPECT_EQ(names(), lines{"work"});
  for (const char* start : {"GET /pools/a", "GET /pools/b/dump", "PATCH /pools/b"}) {
    EXPECT_TRUE(is_refusal(ask(start, {}, "{}"), 404, "no pool is named")) << start;
  }
  EXPECT_THAT(get("/metrics").body, Not(HasSubstr(R"(pool="b")")));
  server->remove("work");
  EXPECT_EQ(names(), lines{});
}

TEST_F(AdminRoutes, AnInstanceLastsAsLongAsItsPoolAndItsServer) {
  const auto instance_of_a_new_pool = [this] {
    const test_pool pool({.name = "brief"});
    server->add(pool);
    return get("/pools/brief").at("/instance");
  };
  const boost::json::value first = get("/pools/work").at("/instance");
  EXPECT_NE(instance_of_a_new_pool(), instance_of_a_new_pool());
  EXPECT_EQ(patch(R"({"max_threads":3})").at("/instance"), first);
  EXPECT_EQ(get("/pools").at("/0/instance"), first);

  const test_pool namesake({.name = "work"});
  server->remove("work");
  server->add(namesake);
  EXPECT_NE(get("/pools/work").at("/instance"), first);
  serve({});
  EXPECT_NE(get("/pools/work").at("/instance"), first);
}

TEST_F(AdminRoutes, TheDumpsFormatMayBeAmongOtherParameters) {
  for (const std::string& query : lines{"format=json&t=1", "t=1&format=json", "&a&format=json&"}) {
    EXPECT_EQ(get("/pools/work/dump?" + query).field("Content-Type"), "application/json") << query;
  }
  for (const std::string& query : lines{"", "t=format=json", "format=jsonp", "format=text&t=1"}) {
    EXPECT_THAT(get("/pools/work/dump?" + query).field("Content-Type"), HasSubstr("text/plain")) << query;
  }
}

TEST_F(AdminRoutes, AnswerWhileEveryWorkerIsStuck) {
  const gate stuck;
  work.execute({.name = "stuck"}, stuck.waiter());
  work.execute({.name = "stuck"}, stuck.waiter());
  ASSERT_TRUE(stuck.await_arrivals(2));
  work.execute({.name = "behind them"}, [] {});
  work.schedule_at_fixed_rate(1h, 1h, [] {}, {.name = "hourly"});

  const answer text = get("/pools/work/dump");
  EXPECT_EQ(text.field("Content-Type"), "text/plain; charset=utf-8");
  for (const char* part : {"work-1", "stuck", "behind them", "hourly", "routes_test.cpp"}) {
    EXPECT_THAT(text.body, HasSubstr(part));
  }
  for (const answer& dump :
       {get("/pools/work/dump?format=json"), get("/pools/work/dump", {"Accept: application/json"})}) {
    EXPECT_EQ(dump.at("/workers/1/state"), "running");
    EXPECT_EQ(dump.at("/workers/1/work/name"), "stuck");
    EXPECT_EQ(dump.at("/oldest_task/name"), "behind them");
    EXPECT_TRUE(dump.at("/oldest_task/origin/file").as_string().ends_with("routes_test.cpp"));
    EXPECT_EQ(dump.at("/periodic_tasks/0/period"), 3600);
  }
  EXPECT_THAT(get("/metrics").body, HasSubstr("millrace_active_threads{pool=\"work\"} 2\n"));
}

TEST_F(AdminRoutes, TheDumpGivesWallTimesAsSecondsSince1970) {
  constexpr wall_time far_off(std::chrono::seconds(4'000'000'000));
  scheduled_test_pool pool({.name = "nightly"});
  server->add(pool);
  pool.schedule(far_off, [] {});
  pool.schedule_by([=](wall_time /*after*/) { return far_off; }, [] {});

  const auto dump = get("/pools/nightly/dump?format=json");
  EXPECT_EQ(dump.at("/wall_tasks/0/next_time"), 4'000'000'000);
  EXPECT_EQ(dump.at("/periodic_tasks/0/next_time"), 4'000'000'000);
  EXPECT_EQ(dump.at("/periodic_tasks/0/by_trigger"), true);
}

TEST_F(AdminRoutes, AwkwardNamesStayText) {
  const char* const name = "a/\"q\"\\<b>%?#\nnext";
  const std::string path = "/pools/a%2F%22q%22%5C%3Cb%3E%25%3F%23%0Anext";
  test_pool pool({.name = name});
  server->add(pool);
  const gate stuck;
  pool.execute({.name = name}, stuck.waiter());
  ASSERT_TRUE(stuck.await_arrivals());

  EXPECT_EQ(get(path).at("/name"), name);
  EXPECT_EQ(get(path + "/dump?format=json").at("/workers/0/work/name"), name);
  EXPECT_EQ(ask("PATCH " + path, {}, R"({"queue_capacity":3})").at("/queue_capacity"), 3);
  for (const std::string& text : {get(path + "/dump").body, get("/metrics").body, audited().at(0)}) {
    EXPECT_THAT(text, HasSubstr(R"(a/\"q\"\\<b>%?#\nnext)"));
    EXPECT_THAT(text, Not(HasSubstr("\nnext")));
  }
}

TEST_F(AdminRoutes, NamesThatAreNotUtf8SpoilNoDocument) {
  test_pool pool({.name = "bad\xff"});
  server->add(pool);
  const gate stuck;
  pool.execute({.name = "worse\xc3"}, stuck.waiter());
  ASSERT_TRUE(stuck.await_arrivals());

  EXPECT_EQ(names().front(), "bad\uFFFD");
  for (const std::string& path : lines{"/pools/bad%FF", "/pools/bad%EF%BF%BD"}) {
    EXPECT_EQ(get(path + "/dump?format=json").at("/workers/0/work/name"), "worse\uFFFD");
    const std::string text = get(path + "/dump").body;
    EXPECT_THAT(text, HasSubstr("\"worse\uFFFD\""));
    EXPECT_THAT(text, Not(HasSubstr("\xff")));
  }
  EXPECT_THAT(get("/metrics").body, HasSubstr("pool=\"bad\uFFFD\""));
  EXPECT_TRUE(is_refusal(get("/pools/none%FF"), 404, "none\uFFFD"));
}

TEST_F(AdminRoutes, TakePathsAsPeopleTypeThem) {
  for (const char* path :
       {"/pools/", "/pools/work/", "/pools/w%6Frk", "/pools/w%6frk?x=1", "/metrics/", "/?from=bookmark"}) {
    EXPECT_EQ(get(path).status, 200) << path;
  }
  for (const char* path : {"/pools/100%", "/pools/%4", "/pools/%zz"}) {
    EXPECT_TRUE(is_refusal(get(path), 400, "%25")) << path;
  }
  for (const char* path : {"/pool", "/pools/work/dumps", "/pools/work/dump/more", "/../CMakeLists.txt"}) {
    EXPECT_TRUE(is_refusal(get(path), 404, "no such path")) << path;
  }
}

TEST_F(AdminRoutes, OtherMethodsAreToldWhichAreAllowed) {
  for (const char* start : {"PATCH /pools", "DELETE /metrics", "OPTIONS /", "PUT /pools/work/dump"}) {
    const answer given = ask(start);
    EXPECT_TRUE(is_refusal(given, 405, "GET, HEAD")) << start;
    EXPECT_EQ(given.field("Allow"), "GET, HEAD");
  }
  EXPECT_EQ(ask("POST /pools/work").field("Allow"), "GET, HEAD, PATCH");
}

TEST_F(AdminRoutes, OneConnectionCarriesSeveralRequests) {
  const answer first = exchange(head("HEAD /pools") + head("GET /pools", {"Connection: close"}));
  const answer second(first.body);
  EXPECT_EQ(first.status, 200);
  EXPECT_EQ(first.field("Content-Length"), std::to_string(second.body.size()));
  EXPECT_EQ(second.at("/0/name"), "work");
}

TEST_F(AdminRoutes, ThePageMayLoadNothingFromElsewhere) {
  const answer page = get("/");
  EXPECT_THAT(page.field("Content-Security-Policy"), HasSubstr("default-src 'none'"));
  EXPECT_THAT(page.field("Content-Security-Policy"), Not(HasSubstr("unsafe")));
  EXPECT_THAT(page.body, Not(HasSubstr("//")));
  for (const char* file : {"/admin.css", "/admin.js"}) EXPECT_EQ(get(file).status, 200);
}

TEST_F(AdminRoutes, PoolsMayBeDestroyedDuringRequests) {
  const std::jthread churn([this](const std::stop_token& stop) {
    while (!stop.stop_requested()) {
      test_pool brief({.name = "brief", .core_threads = 1, .max_threads = 2, .timing = true});
      server->add(brief);
      brief.submit([] {}).get();
    }
  });
  for (int round = 0; round < 100; ++round) {
    EXPECT_EQ(get("/metrics").status, 200);
    EXPECT_EQ(names().back(), "work");
    EXPECT_THAT(get("/pools/brief/dump").status, AnyOf(200, 404));
    EXPECT_THAT(ask("PATCH /pools/brief", {}, R"({"core_threads":2})").status, AnyOf(200, 404));
  }
}

TEST_F(AdminRoutes, TheServerMayBeDestroyedDuringRequests) {
  const raw_client silent = connect();
  const raw_client in_header = connect("GET /po");
  const raw_client in_body = connect(head("PATCH /pools/work", {"Content-Length: 20"}) + '{');
  const raw_client deaf = connect();
  for (int count = 0; count < 500; ++count) deaf.send(head("GET /metrics"));
  EXPECT_EQ(get("/pools").status, 200);

  server.reset();
  for (const raw_client* client : {&silent, &in_header, &in_body}) EXPECT_EQ(client->read_to_end(), "");
  EXPECT_EQ(work.submit([] { return 7; }).get(), 7);
}

}  // namespace
}  // namespace millrace::test
