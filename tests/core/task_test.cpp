#include <millrace/future.hpp>
#include <millrace/task.hpp>

#include <gtest/gtest.h>
#include <array>
#include <coroutine>
#include <cstdint>
#include <functional>
#include <memory>
#include <stdexcept>
#include <stop_token>
#include <type_traits>
#include <utility>

namespace millrace::test {
namespace {

static_assert(!std::is_copy_constructible_v<task>);
static_assert(std::is_nothrow_move_constructible_v<task> && std::is_nothrow_move_assignable_v<task>);
static_assert(!std::is_constructible_v<task, int> && !std::is_constructible_v<task, void (*)(int)>);

// NOLINTBEGIN(bugprone-use-after-move): these test what a move leaves behind.
TEST(Task, RunsOnceAndIsThenEmpty) {
  const auto runs = std::make_shared<int>(0);
  task work([runs] { ++*runs; });
  EXPECT_FALSE(work.spent());
  std::move(work)();
  EXPECT_EQ(*runs, 1);
  EXPECT_EQ(runs.use_count(), 1);
  EXPECT_FALSE(work);
  EXPECT_THROW(work(), std::bad_function_call);
}

TEST(Task, AssignmentDestroysTheOldFunctionAndEmptiesTheSource) {
  const auto old_capture = std::make_shared<int>();
  int seen = 0;
  task target([old_capture] {});
  task source([&seen, value = std::make_unique<int>(7)] { seen = *value; });
  target = std::move(source);
  EXPECT_EQ(old_capture.use_count(), 1);
  EXPECT_FALSE(source);
  target();
  EXPECT_EQ(seen, 7);
}
// NOLINTEND(bugprone-use-after-move)

TEST(Task, ThrowsToItsCallerAndStillFreesItsCaptures) {
  const auto capture = std::make_shared<int>();
  task work([capture] { throw std::domain_error("mine"); });
  EXPECT_THROW(work(), std::domain_error);
  EXPECT_EQ(capture.use_count(), 1);
}

TEST(Task, RefusesAnEmptyFunction) {
  void (*null)() = nullptr;
  EXPECT_THROW(task{null}, std::invalid_argument);
  EXPECT_THROW(task{std::function<void()>()}, std::invalid_argument);
}

template <std::size_t Size, std::size_t Alignment = 1>
void expect_to_carry() {
  struct alignas(Alignment) payload {
    std::array<unsigned char, Size> bytes;
  };
  payload sent{};
  sent.bytes.fill(0xA5);
  static payload received;
  static std::uintptr_t address;
  task first([sent] {
    received = sent;
    address = reinterpret_cast<std::uintptr_t>(&sent);
  });
  task second(std::move(first));
  second();
  EXPECT_EQ(received.bytes, sent.bytes);
  EXPECT_EQ(address % Alignment, 0U);
}

TEST(Task, CarriesCapturesOfAnySizeAndAlignment) {
  expect_to_carry<1>();
  expect_to_carry<task::inline_size>();
  expect_to_carry<task::inline_size + 1>();
  expect_to_carry<10'000>();
  expect_to_carry<16, 16>();
  expect_to_carry<16, 32>();
  expect_to_carry<8, 256>();
}

struct counts_moves {
  explicit counts_moves(int& counter) : moves(&counter) {}
  counts_moves(counts_moves&& other) noexcept : moves(other.moves) { ++*moves; }
  void operator()() && {}
  int* moves;
};

TEST(Task, MovingItRunsNoUserCode) {
  int moves = 0;
  task first{counts_moves(moves)};
  const int to_make_it = moves;
  task second(std::move(first));
  first = std::move(second);
  first();
  EXPECT_EQ(moves, to_make_it);
}

TEST(Task, OutsideAPoolItsStopTokenIsNotSignalled) {
  bool stopped = true;
  task([&](const std::stop_token& stop) { stopped = stop.stop_requested(); })();
  EXPECT_FALSE(stopped);
}

template <class Start>
struct coroutine_that_starts_with {
  struct promise_type {
    coroutine_that_starts_with get_return_object() { return {}; }
    Start initial_suspend() { return {}; }
    std::suspend_never final_suspend() noexcept { return {}; }
    void return_void() {}
    void unhandled_exception() {}
  };
};

struct always_ready : std::suspend_always {
  [[nodiscard]] constexpr bool await_ready() const noexcept { return true; }
};

template <class Start>
coroutine_that_starts_with<Start> count_run(int& runs) {
  ++runs;
  co_return;
}

// tests/asio_support/misuse.cpp has the functions that must not compile.
TEST(Task, TakesAFunctionWhoseResultNeedsNoStarting) {
  int runs = 0;
  task([&] { return count_run<std::suspend_never>(runs); })();
  task([&] { return count_run<always_ready>(runs); })();
  task([&] {
    ++runs;
    return future<int>();
  })();
  coroutine_that_starts_with<std::suspend_always> owned_elsewhere;
  task([&]() -> auto& {
    ++runs;
    return owned_elsewhere;
  })();
  EXPECT_EQ(runs, 4);
}

TEST(Task, KnowsTheLineThatMadeIt) {
  const task work([] {});
  EXPECT_EQ(work.origin().line(), __LINE__ - 1U);
  EXPECT_EQ(work.name(), "");
  EXPECT_EQ(work.priority(), 0);
}

}  // namespace
}  // namespace millrace::test
