// What the dump's JSON says about a stall.

#include "admin_test.hpp"
#include "support/eventually.hpp"
#include "support/gate.hpp"

#include <gmock/gmock.h>
#include <atomic>
#include <chrono>
#include <exception>
#include <stdexcept>
#include <string>
#include <vector>

namespace millrace::test {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;

using DumpJson = admin_test;

TEST_F(DumpJson, NamesAKeysHolderAndWhatAWorkerWaitsFor) {
  const gate stuck;
  work.execute({.name = "holder", .key = "k\xff", .tenant = "acme"}, stuck.waiter());
  ASSERT_TRUE(stuck.await_arrivals());
  work.execute({.name = "outer"}, [this] { work.submit({.name = "inner", .key = "k\xff"}, [] {}).wait(); });
  ASSERT_TRUE(eventually([this] { return !work.dump().workers.at(1).waits_for.empty(); }));

  const answer dump = get("/pools/work/dump?format=json");
  EXPECT_EQ(dump.at("/busiest_keys/0/key"), "k\uFFFD");
  EXPECT_EQ(dump.at("/busiest_keys/0/held_back"), 1);
  EXPECT_EQ(dump.at("/busiest_keys/0/holder/tenant"), "acme");
  EXPECT_EQ(dump.at("/workers/1/waits_for/0/reason"), "task");
  EXPECT_EQ(dump.at("/workers/1/waits_for/0/task/name"), "inner");
  EXPECT_GT(dump.at("/workers/1/work/id").as_int64(), 0);
  EXPECT_EQ(dump.at("/workers/1/waits_for/0/task/parent_id"), dump.at("/workers/1/work/id"));
  EXPECT_EQ(dump.at("/workers/1/waits_for/1/reason"), "permit");
  EXPECT_EQ(dump.at("/workers/1/waits_for/1/task/id"), dump.at("/busiest_keys/0/holder/id"));
  EXPECT_EQ(dump.at("/deadlocks"), boost::json::array());
}

TEST_F(DumpJson, KeepsAPeriodicTaskThatAnErrorEnded) {
  scheduled_test_pool pool({.name = "upkeep", .on_uncaught = [](const std::exception_ptr& /*expected*/) {}});
  server->add(pool);
  pool.schedule_at_fixed_rate(0s, 1h, [] { throw std::runtime_error("no \"disk\"\n\xff"); })
      .finished()
      .wait();
  ASSERT_TRUE(pool.wait_idle(patience));

  const answer dump = get("/pools/upkeep/dump?format=json");
  EXPECT_EQ(dump.at("/periodic_tasks/0/last_error"), "no \"disk\"\n\uFFFD");
  EXPECT_EQ(dump.at("/periodic_tasks/0/failures"), 1);
  EXPECT_EQ(dump.at("/periodic_tasks/0/ended_by_error"), true);
  EXPECT_EQ(dump.at("/periodic_tasks/0/last_success"), nullptr);
  EXPECT_GT(dump.at("/periodic_tasks/0/scheduled_at").to_number<double>(), 1e9);
  EXPECT_EQ(dump.at("/other_periodic_tasks"), 0);
}

TEST_F(DumpJson, StacksAreTakenOnlyOnRequest) {
  std::atomic<int> taken = 0;
  test_pool pool({.name = "traced", .stacks = [&taken](int /*thread*/) {
                    ++taken;
                    return std::vector<stack_frame>{{"resize_image", "images.cpp", 42}};
                  }});
  server->add(pool);
  const gate stuck;
  pool.execute(stuck.waiter());
  ASSERT_TRUE(stuck.await_arrivals());

  for (const std::string& query : lines{"", "format=json", "stacks=0", "stacks=10"}) {
    EXPECT_EQ(get("/pools/traced/dump?" + query).status, 200);
  }
  EXPECT_EQ(taken, 0);
  EXPECT_THAT(get("/pools/traced/dump?stacks=1").body, HasSubstr("resize_image"));
  EXPECT_EQ(get("/pools/traced/dump?stacks=1&format=json").at("/workers/0/stack/0"),
            (boost::json::object{{"function", "resize_image"}, {"file", "images.cpp"}, {"line", 42}}));
}

}  // namespace
}  // namespace millrace::test
