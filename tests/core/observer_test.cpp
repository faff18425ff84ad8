#include "support/pool_test.hpp"

#include <functional>
#include <source_location>
#include <thread>

namespace millrace::test {
namespace {

/// Calls one function from every hook.
class calling_observer final : public observer {
 public:
  explicit calling_observer(std::function<void(hook)> call) : call_(std::move(call)) {}
  void before_execute(const task_info& /*work*/) override { call_(hook::before_execute); }
  void after_execute(const task_info& /*work*/, std::exception_ptr /*error*/) override {
    call_(hook::after_execute);
  }
  void on_dropped(const task_info& /*work*/, error_code /*reason*/) override { call_(hook::dropped); }
  void on_thread_start() override { call_(hook::thread_start); }
  void on_thread_exit() override { call_(hook::thread_exit); }
  void on_terminated() override { call_(hook::terminated); }

 private:
  std::function<void(hook)> call_;
};

using Observer = pool_test;

TEST_F(Observer, SeesAWorkersWholeLifeOnItsThread) {
  test_pool pool(wired());
  const auto here = std::source_location::current();
  const auto worker = value_of(pool.submit({.name = "job"}, std::this_thread::get_id));
  pool.join();
  std::vector<hook> kinds;
  for (const hook_call& call : hooks->calls()) {
    kinds.push_back(call.kind);
    EXPECT_TRUE(call.kind == hook::terminated || call.thread == worker);
  }
  EXPECT_EQ(kinds, (std::vector{hook::thread_start, hook::before_execute, hook::after_execute,
                                hook::thread_exit, hook::terminated}));
  for (const hook kind : {hook::before_execute, hook::after_execute}) {
    const hook_call call = hooks->calls(kind).at(0);
    EXPECT_EQ(call.name, "job");
    EXPECT_EQ(call.origin.line(), here.line() + 1);
    EXPECT_STREQ(call.origin.file_name(), here.file_name());
    EXPECT_FALSE(call.is_handler);
    EXPECT_FALSE(call.error);
  }
}

TEST_F(Observer, SeesHandlersAndEveryException) {
  test_pool pool(wired());
  const std::vector<std::function<void()>> ways{[&] { pool.submit(fail); }, [&] { pool.execute(fail); },
                                                [&] { pool.post(fail); }};
  for (const auto& submit : ways) {
    submit();
    advance(pool, 0s);
  }
  const auto calls = hooks->calls(hook::after_execute);
  ASSERT_EQ(calls.size(), 3U);
  for (const hook_call& call : calls) EXPECT_TRUE(call.error);
  EXPECT_TRUE(calls[2].is_handler);
  EXPECT_TRUE(hooks->calls(hook::before_execute).at(2).is_handler);
  pool.join();
  EXPECT_EQ(uncaught.size(), 2U);
  EXPECT_EQ(hooks->count(hook::thread_exit), hooks->count(hook::thread_start));
}

TEST_F(Observer, SeesEachRunOfAPeriodicTaskByName) {
  scheduled_test_pool pool(wired());
  const auto here = std::source_location::current();
  pool.schedule_at_fixed_rate(1s, 1s, nothing, {.name = "beat"});
  advance(pool, 3s);
  EXPECT_EQ(hooks->count(hook::after_execute), 3U);
  EXPECT_EQ(hooks->calls(hook::before_execute).at(2).name, "beat");
  EXPECT_EQ(hooks->calls(hook::before_execute).at(2).origin.line(), here.line() + 1);
}

TEST_F(Observer, HearsOnceWhyEachTaskWasDropped) {
  test_pool pool(wired({.queue_capacity = 1, .on_full = rejection::discard_oldest()}));
  const blocker stuck(pool);
  pool.execute({.name = "evicted"}, nothing);
  pool.submit({.name = "cancelled"}, nothing).cancel();
  pool.execute({.name = "expired", .max_wait = 1s}, nothing);
  clock->advance(1s);
  ASSERT_EQ(drop_reasons(3).size(), 3U);
  pool.execute({.name = "abandoned"}, nothing);
  pool.reconfigure({.on_full = rejection::discard()});
  pool.execute({.name = "discarded"}, nothing);
  pool.stop();
  EXPECT_EQ(drop_reasons(5), (std::vector<error_code>{errc::evicted, operation_aborted(), errc::expired,
                                                      errc::saturated, errc::shut_down}));
  strings names;
  for (const hook_call& call : hooks->calls(hook::dropped)) {
    names.push_back(call.name);
    EXPECT_TRUE(mentions(call.origin.file_name(), "observer_test.cpp"));
  }
  EXPECT_EQ(names, (strings{"evicted", "cancelled", "expired", "discarded", "abandoned"}));
}

TEST_F(Observer, ATaskRunInItsCallerPassesNoHook) {
  test_pool pool(wired({.queue_capacity = handoff, .on_full = rejection::caller_runs()}));
  const blocker busy(pool);
  const std::size_t before = hooks->calls().size();
  EXPECT_THROW(pool.execute(fail), std::runtime_error);
  EXPECT_EQ(hooks->calls().size(), before);
  EXPECT_EQ(uncaught.size(), 0U);
}

TEST_F(Observer, MayCallBackIntoThePoolAndSeesItTidying) {
  journal<run_state> at_termination;
  test_pool* self = nullptr;
  test_pool pool(wired({.observers = {std::make_shared<calling_observer>([&](hook kind) {
                          self->purge();
                          EXPECT_EQ(self->config().core_threads, 1U);
                          const run_state state = self->dump().stats.state;
                          if (kind == hook::terminated) at_termination.add(state);
                        })}}));
  self = &pool;
  blocker busy(pool);
  pool.submit(nothing).cancel();
  busy.open();
  pool.join();
  EXPECT_EQ(at_termination.entries(), std::vector{run_state::tidying});
  EXPECT_EQ(uncaught.size(), 0U);
}

TEST_F(Observer, OneThatThrowsLosesNoTaskAndSilencesNoOther) {
  test_pool pool(wired({.observers = {std::make_shared<calling_observer>([](hook /*kind*/) { fail(); })}}));
  blocker busy(pool);
  auto cancelled = pool.submit(answer);
  auto result = pool.submit(answer);
  EXPECT_TRUE(cancelled.cancel());
  busy.open();
  EXPECT_EQ(value_of(result), 42);
  EXPECT_EQ(error_of(cancelled), operation_aborted());
  pool.join();
  EXPECT_EQ(hooks->calls().size(), 8U);
  EXPECT_EQ(uncaught.entries(), strings(8, "boom"));
  EXPECT_EQ(pool.stats().failed, 0U);
  EXPECT_TRUE(counters_balance(pool));
}

TEST_F(Observer, HearsOfARefusalThatIsThrownAndOfScheduledTasksThatNeverRun) {
  scheduled_test_pool pool(wired(), {.max_scheduled = 2});
  pool.schedule(1h, nothing);
  auto cancelled = pool.schedule(1h, nothing);
  EXPECT_THROW(pool.schedule(1h, nothing), rejected_execution);
  cancelled.cancel();
  pool.stop();
  EXPECT_EQ(drop_reasons(3),
            (std::vector<error_code>{errc::saturated, operation_aborted(), errc::shut_down}));
}

}  // namespace
}  // namespace millrace::test
