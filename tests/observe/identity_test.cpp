#include "support/asio_harness.hpp"
#include "support/mentions.hpp"
#include "support/nothing.hpp"

#include <array>
#include <cstdint>
#include <optional>
#include <set>
#include <source_location>
#include <string>
#include <vector>

namespace millrace::test {
namespace {

task_local<std::string> request;

struct seen_work {
  std::string hook, name, key, tenant, request;
  std::uint64_t id = 0, parent_id = 0;
  bool is_handler = false;
  std::optional<std::chrono::nanoseconds> waited;
};

class identity_observer : public observer {
 public:
  void before_execute(const task_info& work) override { note("before", work); }
  void after_execute(const task_info& work, std::exception_ptr /*error*/) override { note("after", work); }
  void on_dropped(const task_info& work, error_code /*reason*/) override { note("dropped", work); }

  [[nodiscard]] std::vector<seen_work> calls(const std::string& hook, bool handlers = false) const {
    std::vector<seen_work> all = calls_.entries();
    std::erase_if(all, [&](const seen_work& one) { return one.hook != hook || one.is_handler != handlers; });
    return all;
  }

 private:
  void note(const char* hook, const task_info& work) {
    calls_.add({hook, std::string(work.name), std::string(work.key), std::string(work.tenant),
                request.get() != nullptr ? *request.get() : "", work.id, work.parent_id, work.is_handler,
                work.waited});
  }

  journal<seen_work> calls_;
};

class Identity : public testing::Test {
 protected:
  pool_options observed(pool_options options = {}) {
    options.core_threads = 1;
    options.observers = {hooks};
    return options;
  }

  std::shared_ptr<identity_observer> hooks = std::make_shared<identity_observer>();
};

TEST_F(Identity, EachKindOfTaskHasAnIdAndKnowsItsParent) {
  thread_pool_executor pool(observed());
  const auto last = [large = std::array<char, 40>{}] { static_cast<void>(large); };
  const auto coroutine = [&]() -> asio::awaitable<void> {
    co_await pause(1ms);
    pool.execute(last);
  };
  pool.execute([&] { pool.execute({.key = "k", .tenant = "t"}, [&] { pool.execute(coroutine); }); });
  ASSERT_TRUE(pool.wait_idle(patience));

  const std::vector<seen_work> line = hooks->calls("before");
  ASSERT_EQ(line.size(), 4U);
  std::set<std::uint64_t> ids{0};
  for (std::size_t index = 0; index < line.size(); ++index) {
    EXPECT_TRUE(ids.insert(line[index].id).second);
    EXPECT_EQ(line[index].parent_id, index == 0 ? 0 : line[index - 1].id);
  }
  EXPECT_EQ(line[1].key, "k");
  EXPECT_EQ(line[1].tenant, "t");
}

TEST_F(Identity, AHandlerHasNoIdAndIsNobodysParent) {
  thread_pool_executor pool(observed());
  pool.execute([&] { asio::post(pool, [&] { pool.execute({.name = "orphan"}, nothing); }); });
  ASSERT_TRUE(pool.wait_idle(patience));
  EXPECT_EQ(hooks->calls("before", true).at(0).id, 0U);
  EXPECT_EQ(hooks->calls("before").at(1).parent_id, 0U);
}

TEST_F(Identity, ObserversSeeTheTasksLocalsAndACoroutinesNameInEveryStep) {
  thread_pool_executor pool(observed({.queue_capacity = 3}));
  blocker stuck(pool);
  const auto submit_as = [&](const std::string& name, auto function) {
    const auto scope = request.set(name);
    return pool.submit({.name = name}, function);
  };
  auto plain = submit_as("plain", nothing);
  auto coroutine = submit_as("coroutine", [] { return pause(1ms); });
  auto cancelled = submit_as("cancelled", nothing);
  {
    const auto scope = request.set("the canceller's");
    EXPECT_TRUE(cancelled.cancel());
  }
  stuck.open();
  ASSERT_TRUE(pool.wait_idle(patience));

  for (const char* hook : {"before", "after", "dropped"}) {
    for (const seen_work& call : hooks->calls(hook)) EXPECT_EQ(call.request, call.name) << hook;
  }
  EXPECT_EQ(hooks->calls("after").size(), 3U);
  EXPECT_EQ(hooks->calls("dropped").size(), 1U);
  for (const char* hook : {"before", "after"}) {
    const seen_work step = hooks->calls(hook, true).at(0);
    EXPECT_EQ(step.name, "coroutine");
    EXPECT_EQ(step.request, "coroutine");
    EXPECT_EQ(step.id, hooks->calls("before").at(2).id);
  }
}

TEST_F(Identity, ObserversLearnHowLongATaskWaited) {
  const auto clock = std::make_shared<manual_clock>();
  thread_pool_executor pool(observed({.clock = clock, .timing = true}));
  blocker stuck(pool);
  pool.execute(nothing);
  clock->advance(3s);
  stuck.open();
  ASSERT_TRUE(pool.wait_idle(patience));
  EXPECT_EQ(hooks->calls("before").at(1).waited, 3s);
}

TEST_F(Identity, ADumpNamesACoroutineAfterItsCoAwaitAndNotAfterItsEnd) {
  thread_pool_executor pool({.core_threads = 1});
  gate in_step;
  const auto here = std::source_location::current();
  pool.execute({.name = "resumed", .key = "k"}, [&]() -> asio::awaitable<void> {
    co_await pause(1ms);
    in_step.waiter()();
  });
  ASSERT_TRUE(in_step.await_arrivals());
  pool_dump dump = pool.dump();
  const work_snapshot work = dump.workers.at(0).work.value();
  EXPECT_EQ(work.name, "resumed");
  EXPECT_EQ(work.key, "k");
  EXPECT_EQ(work.origin.line(), here.line() + 1);
  EXPECT_FALSE(work.is_handler);
  EXPECT_EQ(dump.stats.coroutines, 1U);
  EXPECT_TRUE(dump.suspended.empty());

  in_step.open();
  ASSERT_TRUE(pool.wait_idle(patience));
  gate in_handler;
  asio::post(pool, in_handler.waiter());
  ASSERT_TRUE(in_handler.await_arrivals());
  dump = pool.dump();
  EXPECT_EQ(dump.workers.at(0).work.value().name, "");
  EXPECT_EQ(dump.workers.at(0).work.value().id, 0U);
  EXPECT_EQ(dump.stats.coroutines, 0U);
}

TEST_F(Identity, TheLineForAnUncaughtExceptionNamesTheTask) {
  const auto throw_later = []() -> asio::awaitable<void> {
    co_await pause(1ms);
    throw_error();
  };
  testing::internal::CaptureStderr();
  const auto here = std::source_location::current();
  {
    scheduled_thread_pool_executor pool({.core_threads = 1});
    pool.execute(throw_error);
    pool.execute({.name = "with\nnewline"}, throw_error);
    pool.execute({.name = "coroutine"}, throw_later);
    pool.schedule_with_fixed_delay(0s, 1h, throw_error, {.name = "nightly"}).finished().wait();
    EXPECT_TRUE(pool.wait_idle(patience));
  }
  const std::string log = testing::internal::GetCapturedStderr();
  unsigned line = here.line() + 3;
  for (const std::string name : {"", R"("with\nnewline" )", "\"coroutine\" ", "\"nightly\" "}) {
    const std::string place = here.file_name() + (":" + std::to_string(line++));
    EXPECT_TRUE(mentions(log, ("task " + name).append("from ").append(place).append(": the task failed")));
  }
}

}  // namespace
}  // namespace millrace::test
