// Which frames a reader returns.

#include "stacktrace/stacks.hpp"
#include "support/gate.hpp"
#include "support/mentions.hpp"
#include "support/test_pool.hpp"

#include <millrace/clock.hpp>

#include <atomic>
#include <mutex>

namespace stack_tests {
namespace {

using millrace::test::eventually;
using millrace::test::gate;
using millrace::test::mentions;
using millrace::test::test_pool;

constexpr std::size_t line_of_lock = __LINE__ + 3;
[[gnu::noinline]] void update_account(std::mutex& account, std::atomic<int>& thread) {
  thread = gettid();
  const std::lock_guard lock(account);
}

[[gnu::noinline]] void descend(int levels, const std::function<void()>& at_bottom) {
  levels == 0 ? at_bottom() : descend(levels - 1, at_bottom);
  asm volatile("");  // Prevents a tail call.
}

/// A pool whose only worker waits for a mutex.
class StuckTask : public testing::Test {
 protected:
  void SetUp() override {
    pool.execute({.name = "update"}, [this] { update_account(account, thread); });
    ASSERT_TRUE(eventually([&] { return thread != 0 && is_asleep(thread); }));
  }

  std::mutex account;
  std::atomic<int> thread = 0;
  test_pool pool{{.core_threads = 1, .stacks = patient_reader()}};
  std::unique_lock<std::mutex> held{account};
};

TEST_F(StuckTask, ShowsItsFunctionAndLine) {
  const frames stack = patient_reader()(thread);
  const millrace::stack_frame* frame = find_frame(stack, "update_account");
  ASSERT_NE(frame, nullptr) << text_of(stack);
  EXPECT_EQ(frame->function, "stack_tests::update_account");
  EXPECT_TRUE(frame->file.ends_with("frames_test.cpp")) << frame->file;
  EXPECT_EQ(frame->line, line_of_lock);
}

TEST_F(StuckTask, ShowsTheLockAndNotTheSignalHandler) {
  const frames stack = patient_reader()(thread);
  const millrace::stack_frame* lock = find_frame(stack, "pthread_mutex_lock");
  ASSERT_NE(lock, nullptr) << text_of(stack);
  EXPECT_LT(lock, find_frame(stack, "update_account"));
  EXPECT_EQ(find_frame(stack, "millrace::"), nullptr) << text_of(stack);
}

TEST_F(StuckTask, EndsAtTheTaskAndNotInTheWorkersLoop) {
  const frames stack = patient_reader()(thread);
  ASSERT_FALSE(stack.empty());
  EXPECT_TRUE(stack.back().file.ends_with("frames_test.cpp")) << text_of(stack);
}

TEST_F(StuckTask, AnswersSeveralReadersAtOnce) {
  const millrace::stack_reader read = patient_reader();
  std::atomic<int> right = 0;
  std::vector<std::jthread> readers(4);
  for (std::jthread& reader : readers) {
    reader = std::jthread([&] {
      for (int round = 0; round < 50; ++round) right += find_frame(read(thread), "update_account") != nullptr;
    });
  }
  readers.clear();
  EXPECT_EQ(right, 200);
}

TEST_F(StuckTask, IsInADumpThatAsksForStacks) {
  EXPECT_TRUE(pool.dump().workers.at(0).stack.empty());
  EXPECT_TRUE(
      mentions(to_string(pool.dump({.stacks = true})), "frames_test.cpp:" + std::to_string(line_of_lock)));
}

// Quoted in docs/guide/observing.md.
millrace::pool_options options_with_stacks() {
  return {.watchdog = millrace::watchdog_options{}, .stacks = millrace::read_stacks()};
}

TEST(StackFrames, AreInTheReportOfALongTask) {
  std::mutex account;
  std::atomic<int> thread = 0;
  std::promise<frames> reported;
  std::future<frames> report = reported.get_future();
  const auto clock = std::make_shared<millrace::manual_clock>();
  millrace::pool_options options = options_with_stacks();
  options.clock = clock;
  options.stacks = patient_reader();
  options.watchdog->on_report = [&](const millrace::watchdog_report& made) {
    reported.set_value(made.stack);
  };
  test_pool pool(options);
  const std::lock_guard held(account);
  pool.execute([&] { update_account(account, thread); });
  ASSERT_TRUE(eventually([&] { return thread != 0 && is_asleep(thread); }));

  clock->advance(*options.watchdog->long_task * 2);
  ASSERT_EQ(report.wait_for(millrace::test::patience), std::future_status::ready);
  const frames stack = report.get();
  EXPECT_NE(find_frame(stack, "update_account"), nullptr) << text_of(stack);
}

TEST(StackFrames, OnlyTheInnermostOfADeepStackAreKept) {
  gate bottom;
  numbered_thread deep([wait = bottom.waiter()] { descend(1000, wait); });
  EXPECT_TRUE(bottom.await_arrivals());
  const frames stack = patient_reader(40)(deep.number());
  bottom.open();
  ASSERT_EQ(stack.size(), 40U);
  EXPECT_EQ(stack.back().function, "stack_tests::descend");
  EXPECT_NE(stack.front().function, "stack_tests::descend");
}

TEST(StackFrames, AThreadCanReadItsOwn) {
  const frames stack = patient_reader()(gettid());
  EXPECT_NE(find_frame(stack, "AThreadCanReadItsOwn"), nullptr) << text_of(stack);
  EXPECT_NE(find_frame(stack, "main"), nullptr) << text_of(stack);
  EXPECT_EQ(find_frame(stack, "millrace::"), nullptr) << text_of(stack);
  EXPECT_EQ(find_frame(stack, "kill"), nullptr) << text_of(stack);
}

}  // namespace
}  // namespace stack_tests
