// The active span, in pools that have no observer.

#include "traced_test.hpp"

#include <opentelemetry/context/runtime_context.h>

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/detached.hpp>
#include <boost/asio/experimental/awaitable_operators.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/post.hpp>
#include <optional>
#include <thread>

namespace millrace::test {
namespace {

using opentelemetry::context::Context;
using opentelemetry::context::RuntimeContext;

class ActiveSpan : public traced_test {
 protected:
  asio::awaitable<void> request(std::string name) {
    const auto scope = enter(name);
    co_await suspend();
    mark(name + "'s step");
  }
};

TEST_F(ActiveSpan, FollowsATaskAndLeavesItsWorker) {
  thread_pool_executor pool(1);
  {
    const auto scope = enter("request");
    pool.execute([this] {
      const auto inner = enter("inner");
      mark("work");
    });
  }
  pool.execute([this] { mark("unrelated"); });
  pool.join();
  EXPECT_EQ(ended_paths(), (paths{"request", "request/inner", "request/inner/work", "unrelated"}));
}

TEST_F(ActiveSpan, BelongsToEachCoroutineOnWithTaskLocals) {
  asio::io_context io;
  for (const char* name : {"a", "b"})
    asio::co_spawn(with_task_locals(io.get_executor()), request(name), asio::detached);
  io.run();
  EXPECT_EQ(ended_paths(), (paths{"a", "a/a's step", "b", "b/b's step"}));
}

TEST_F(ActiveSpan, BelongsToEachOperandOfAnd) {
  thread_pool_executor pool(2);
  const auto both = [this]() -> asio::awaitable<void> {
    using namespace asio::experimental::awaitable_operators;
    const auto scope = enter("both");
    co_await (request("a") && request("b"));
  };
  pool.submit(both).get();
  pool.join();
  EXPECT_EQ(ended_paths(), (paths{"both", "both/a", "both/a/a's step", "both/b", "both/b/b's step"}));
}

TEST_F(ActiveSpan, IsNotSetWhereOtherCoroutinesWouldSeeIt) {
  asio::io_context io;
  thread_pool_executor pool(1);
  for (const char* name : {"a", "b"}) asio::co_spawn(io, request(name), asio::detached);
  for (const char* name : {"c", "d"}) asio::co_spawn(pool, request(name), asio::detached);
  io.run();
  pool.join();
  EXPECT_EQ(ended_paths(), (paths{"a", "a's step", "b", "b's step", "c", "c's step", "d", "d's step"}));
}

TEST_F(ActiveSpan, IsSetInAHandlerOnlyOnWithTaskLocals) {
  asio::io_context io;
  const auto handler = [this](const std::string& name) {
    return [this, name] {
      const auto scope = enter(name);
      mark("work");
    };
  };
  asio::post(io, handler("bare"));
  asio::post(with_task_locals(io.get_executor()), handler("wrapped"));
  io.run();
  EXPECT_EQ(ended_paths(), (paths{"bare", "work", "wrapped", "wrapped/work"}));
}

TEST_F(ActiveSpan, ScopesMayEndOutOfOrder) {
  std::optional outer = enter("outer");
  std::optional inner = enter("inner");
  outer.reset();
  mark("first");
  inner.reset();
  mark("second");
  EXPECT_EQ(ended_paths(), (paths{"outer", "outer/inner", "outer/inner/first", "second"}));
}

TEST_F(ActiveSpan, AScopeMayEndOnAnotherThreadWhileItIsRead) {
  for (int round = 0; round < 200; ++round) {
    auto token = RuntimeContext::Attach(Context("set", true));
    const std::jthread ender([&token] { token.reset(); });
    ASSERT_TRUE(eventually([] { return !RuntimeContext::GetCurrent().HasKey("set"); }));
  }
}

TEST_F(ActiveSpan, AScopeThatEndsOnAnotherThreadLeavesThatThreadsSpan) {
  std::optional mine = enter("mine");
  std::jthread([&] {
    const auto theirs = enter("theirs");
    mine.reset();
    mark("there");
  }).join();
  mark("here");
  EXPECT_EQ(ended_paths(), (paths{"mine", "theirs", "theirs/there", "here"}));
}

TEST_F(ActiveSpan, DetachEndsATokenOnce) {
  const auto token = RuntimeContext::Attach(Context("set", true));
  use_task_local_context();  // A second call keeps what is attached.
  EXPECT_TRUE(RuntimeContext::GetCurrent().HasKey("set"));
  EXPECT_TRUE(RuntimeContext::Detach(*token));
  EXPECT_FALSE(RuntimeContext::GetCurrent().HasKey("set"));
  EXPECT_FALSE(RuntimeContext::Detach(*token));
}

}  // namespace
}  // namespace millrace::test
