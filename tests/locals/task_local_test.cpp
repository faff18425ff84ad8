#include "locals/request_id.hpp"
#include "support/pool_test.hpp"

#include <array>
#include <functional>
#include <optional>
#include <thread>

namespace millrace::test {
namespace {

const task_local<std::shared_ptr<int>> owned;
using id_scope = task_local<std::string>::scope;

class TaskLocal : public pool_test {
 protected:
  auto note_id() {
    return [this] { seen.add(current_id()); };
  }
  journal<std::string> seen;
};

TEST_F(TaskLocal, AScopeHidesTheValueBeforeIt) {
  EXPECT_EQ(request_id.get(), nullptr);
  {
    const auto outer = request_id.set("outer");
    {
      const auto inner = request_id.set("inner");
      EXPECT_EQ(current_id(), "inner");
      EXPECT_EQ(owned.get(), nullptr);
    }
    EXPECT_EQ(current_id(), "outer");
    std::thread([] { EXPECT_EQ(current_id(), "none"); }).join();
  }
  EXPECT_EQ(current_id(), "none");
}

TEST_F(TaskLocal, ScopesMayEndInAnyOrderAndOnAnyThread) {
  std::optional<id_scope> first(request_id.set("first"));
  std::optional<id_scope> second(request_id.set("second"));
  first.reset();
  EXPECT_EQ(current_id(), "second");
  std::thread([&] { second.reset(); }).join();
  EXPECT_EQ(current_id(), "none");
}

TEST_F(TaskLocal, EveryWayInCarriesTheSubmittersValue) {
  scheduled_test_pool pool(wired({.timing = true}));
  {
    const blocker stuck(pool);
    const auto scope = request_id.set("a");
    pool.execute(note_id());
    pool.execute({.name = "named"}, note_id());
    EXPECT_FALSE(pool.try_execute(note_id()));
    EXPECT_FALSE(pool.try_execute([note = note_id(), kept = capture] { note(); }));
    pool.submit(note_id());
    pool.schedule(1s, note_id());
  }
  pool.execute(note_id());
  ASSERT_TRUE(pool.wait_idle(patience));
  advance(pool, 1s);
  EXPECT_EQ(seen.entries(), (strings{"a", "a", "a", "a", "a", "none", "a"}));
}

TEST_F(TaskLocal, FollowsWorkThroughTwoPoolsAndNeverBack) {
  test_pool second(wired());
  test_pool first(wired());
  const auto scope = request_id.set("a");
  auto inner = value_of(first.submit([&] {
    const auto longer = request_id.set(current_id() + "b");
    return second.submit(current_id);
  }));
  EXPECT_EQ(value_of(inner), "ab");
  EXPECT_EQ(current_id(), "a");
}

TEST_F(TaskLocal, ATaskLeavesNothingOnItsWorkerEvenIfItsScopeOutlivesIt) {
  std::optional<id_scope> kept;
  test_pool pool(wired());
  pool.execute([&] { kept.emplace(request_id.set("kept")); });
  pool.execute(note_id());
  pool.submit(note_id());
  ASSERT_TRUE(pool.wait_idle(patience));
  const auto scope = request_id.set("a");
  pool.submit(fail).wait();
  pool.post(note_id());
  pool.join();
  EXPECT_EQ(seen.entries(), (strings{"none", "none", "none"}));
}

TEST_F(TaskLocal, AWorkerThatWaitsLendsNoValueToTheTaskItRuns) {
  test_pool pool(wired());
  auto both = pool.submit([&] {
    auto child = pool.submit(current_id);
    const auto scope = request_id.set("parent");
    const std::string childs = child.get();
    return childs + " " + current_id();
  });
  EXPECT_EQ(value_of(both), "none parent");
}

TEST_F(TaskLocal, APeriodicTaskHasNoneOfItsStartersValues) {
  scheduled_test_pool pool(wired());
  const scoped_periodic series = [&] {
    const auto scope = request_id.set("a");
    return pool.schedule_at_fixed_rate(1s, 1s, note_id());
  }();
  advance(pool, 2s);
  EXPECT_EQ(seen.entries(), (strings{"none", "none"}));
}

TEST_F(TaskLocal, SurvivesAFullPoolAndAShutdown) {
  test_pool other(wired());
  test_pool pool(wired({.queue_capacity = 1, .on_full = rejection::caller_runs()}));
  const blocker stuck(pool);
  {
    const auto scope = request_id.set("a");
    pool.execute(note_id());
    pool.execute(note_id());
  }
  const auto scope = request_id.set("b");
  other.execute(std::move(pool.shutdown_now().at(0)));
  other.join();
  EXPECT_EQ(seen.entries(), (strings{"a", "a"}));
}

TEST_F(TaskLocal, ARefusedTaskIsDecoratedOnceAndItsDecorationSeesTheValue) {
  const auto note_first = [this](task body) -> task {
    return [this, inner = std::move(body)]() mutable {
      seen.add("around " + current_id());
      inner();
    };
  };
  test_pool pool(wired({.queue_capacity = 0, .decorate = note_first}));
  blocker stuck(pool);
  const auto scope = request_id.set("a");
  task work(note_id());
  EXPECT_EQ(pool.try_execute(std::move(work)), errc::saturated);
  stuck.open();
  ASSERT_TRUE(pool.wait_idle(patience));
  EXPECT_FALSE(pool.try_execute(std::move(work)));  // NOLINT(bugprone-use-after-move): a refusal leaves it.
  pool.join();
  EXPECT_EQ(seen.entries(), (strings{"around none", "around a", "a"}));
}

TEST_F(TaskLocal, AValueEndsWithItsLastTaskAndNotWithTheFuture) {
  test_pool pool(wired());
  blocker stuck(pool);
  std::array<future<int>, 2> results;
  {
    const auto scope = owned.set(capture);
    for (auto& result : results) result = pool.submit(answer);
  }
  results[0].cancel();
  EXPECT_EQ(capture.use_count(), 2);
  stuck.open();
  results[1].wait();
  EXPECT_EQ(capture.use_count(), 1);
}

TEST_F(TaskLocal, AChainOfTasksKeepsNoHiddenValue) {
  std::function<void(int)> step;
  test_pool pool(wired());
  step = [&](int left) {
    if (left == 0) return ran.add(static_cast<int>(capture.use_count()));
    const auto scope = owned.set(capture);
    pool.execute([&step, left] { step(left - 1); });
  };
  pool.execute([&] { step(100); });
  ASSERT_TRUE(pool.wait_idle(patience));
  EXPECT_EQ(ran.entries(), numbers{2});
}

}  // namespace
}  // namespace millrace::test
