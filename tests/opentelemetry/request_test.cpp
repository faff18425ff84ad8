// Which span is each task's parent.

#include "traced_test.hpp"

#include <opentelemetry/context/runtime_context.h>
#include <opentelemetry/trace/noop.h>

#include <functional>
#include <future>

namespace millrace::test {
namespace {

class TracedRequest : public traced_test {
 protected:
  /// Passes through both pools, and goes on after it has been suspended.
  future<void> start_request(const std::string& name, thread_pool_executor& front, thread_pool_executor& back,
                             std::function<void()> query) {
    const auto scope = enter(name);
    return front.submit({.name = "handle " + name}, [this, name, &back, query]() -> asio::awaitable<void> {
      auto work = [&] {
        query();
        mark("sql " + name);
      };
      future<void> queried = back.submit({.name = "query " + name}, work);
      co_await std::move(queried);
      const auto rendering = enter("render " + name);
      co_await suspend();
      mark("write " + name);
    });
  }

  static paths paths_of_request(const std::string& name) {
    const std::string handle = name + "/handle " + name;
    const std::string query = handle + "/query " + name, render = handle + "/render " + name;
    return {name, handle, query, query + "/sql " + name, render, render + "/write " + name};
  }
};

TEST_F(TracedRequest, AcrossTwoPoolsAndACoAwaitIsOneTrace) {
  thread_pool_executor front(traced({.core_threads = 2}));
  thread_pool_executor back(traced({.core_threads = 2}));
  start_request("r", front, back, [] {}).get();
  front.join();
  back.join();
  EXPECT_EQ(ended_paths(), paths_of_request("r"));
}

TEST_F(TracedRequest, NeverSharesATraceWithAConcurrentOne) {
  thread_pool_executor front(traced({.core_threads = 2}));
  thread_pool_executor back(traced({.core_threads = 2}));
  gate database;
  paths expected;
  std::vector<future<void>> requests;
  for (int number = 0; number < 100; ++number) {
    requests.push_back(start_request(std::to_string(number), front, back, database.waiter()));
    expected.merge(paths_of_request(std::to_string(number)));
  }
  ASSERT_TRUE(eventually([&] { return back.stats().accepted == requests.size(); }));
  database.open();
  for (future<void>& request : requests) request.get();
  front.join();
  back.join();
  EXPECT_EQ(ended_paths(), expected);

  std::set<std::string> traces;
  for (const auto& span : ended()) {
    const trace::TraceId id = span->GetTraceId();
    traces.emplace(id.Id().begin(), id.Id().end());
  }
  EXPECT_EQ(traces.size(), requests.size());
}

TEST_F(TracedRequest, KeepsItsParentWhenAnotherRequestsWorkerRunsItInsideAWait) {
  thread_pool_executor pool(traced({.core_threads = 1, .max_threads = 1}));
  std::promise<future<void>> handed;
  std::future<future<void>> received = handed.get_future();
  {
    const auto scope = enter("a");
    pool.execute({.name = "waiter"}, [&] {
      received.get().get();
      pool.submit({.name = "child"}, [this] { mark("child's work"); }).get();
      mark("after");
    });
  }
  {
    const auto scope = enter("b");
    handed.set_value(pool.submit({.name = "awaited"}, [this] { mark("b's work"); }));
  }
  ASSERT_TRUE(pool.wait_idle(patience));
  EXPECT_EQ(ended_paths(), (paths{"a", "a/waiter", "a/waiter/child", "a/waiter/child/child's work",
                                  "a/waiter/after", "b", "b/awaited", "b/awaited/b's work"}));
}

TEST_F(TracedRequest, HasItsGroupsMembersAsChildren) {
  thread_pool_executor pool(traced({.core_threads = 1, .max_threads = 1}));
  const auto fan_out = [this](task_group& group) -> asio::awaitable<void> {
    for (int member = 0; member < 2; ++member)
      group.execute({.name = "member"},
                    [this, &group] { group.execute({.name = "leaf"}, [this] { mark("work"); }); });
    co_return;
  };
  const auto awaits = [&]() -> asio::awaitable<void> {
    co_await with_group(pool, {.max_running = 1}, fan_out);
  };
  const auto joins = [&] {
    task_group group(pool);
    group.execute({.name = "member"}, [] {});
    group.join();
    mark("joined");
  };
  pool.submit({.name = "awaits"}, awaits).get();
  pool.submit({.name = "joins"}, joins).get();
  pool.join();
  paths expected{"awaits", "joins", "joins/member", "joins/joined"};
  for (int member = 0; member < 2; ++member)
    expected.insert({"awaits/member", "awaits/member/leaf", "awaits/member/leaf/work"});
  EXPECT_EQ(ended_paths(), expected);
}

TEST_F(TracedRequest, HasItsDroppedTasksOnAFullPool) {
  thread_pool_executor pool(traced(
      {.core_threads = 1, .max_threads = 1, .queue_capacity = 1, .on_full = rejection::discard_oldest()}));
  blocker busy(pool);
  for (const char* name : {"a", "b"}) {
    const auto scope = enter(name);
    pool.execute({.name = "work"}, [] {});
  }
  busy.open();
  pool.join();
  EXPECT_EQ(ended_paths(), (paths{"task", "a", "a/work", "b", "b/work"}));
  EXPECT_EQ(span_named("work").GetParentSpanId(), span_named("a").GetSpanId());
  EXPECT_EQ(span_named("work").GetDescription(), make_error_code(errc::evicted).message());
}

TEST_F(TracedRequest, KeepsItsSpanWhenTheCallerRunsItsTasks) {
  thread_pool_executor pool(traced(
      {.core_threads = 1, .max_threads = 1, .queue_capacity = 1, .on_full = rejection::caller_runs()}));
  blocker busy(pool);
  pool.execute([] {});
  {
    const auto scope = enter("request");
    pool.execute({.name = "plain"}, [this] { mark("work"); });
    pool.execute({.name = "coroutine"}, [this]() -> asio::awaitable<void> {
      co_await suspend();
      mark("step");
    });
    mark("after");
  }
  busy.open();
  pool.join();
  EXPECT_EQ(ended_paths(), (paths{"task", "task", "request", "request/work", "request/coroutine",
                                  "request/coroutine/step", "request/after"}));
}

TEST_F(TracedRequest, LeavesNoSpanOpenAtShutdown) {
  thread_pool_executor pool(traced({.core_threads = 1, .max_threads = 1}));
  std::optional scope = enter("request");
  pool.execute({.name = "suspended"}, [this]() -> asio::awaitable<void> {
    const auto inner = enter("inner");
    asio::steady_timer never(co_await asio::this_coro::executor, 1h);
    co_await never.async_wait(asio::use_awaitable);
  });
  blocker busy(pool);
  pool.execute({.name = "queued"}, [] {});
  pool.stop();
  EXPECT_THROW(pool.execute({.name = "late"}, [] {}), rejected_execution);
  busy.open();
  pool.join();
  scope.reset();
  EXPECT_EQ(ended_paths(), (paths{"request", "request/suspended", "request/suspended/inner", "request/task",
                                  "request/queued", "request/late"}));
  for (const char* name : {"suspended", "queued", "late"})
    EXPECT_EQ(span_named(name).GetStatus(), trace::StatusCode::kError) << name;
}

TEST_F(TracedRequest, EndsTheSpanOfACoroutineThatAShutdownAbandons) {
  thread_pool_executor pool(traced({.core_threads = 1, .max_threads = 1}));
  gate started;
  started.open();
  pool.execute({.name = "deaf"}, [arrive = started.waiter()]() -> asio::awaitable<void> {
    co_await asio::this_coro::reset_cancellation_state(asio::disable_cancellation());
    asio::steady_timer never(co_await asio::this_coro::executor, 1h);
    arrive();
    co_await never.async_wait(asio::use_awaitable);
  });
  ASSERT_TRUE(started.await_arrivals());
  pool.stop();
  pool.join();
  EXPECT_EQ(ended_paths(), paths{"deaf"});
  EXPECT_EQ(span_named("deaf").GetStatus(), trace::StatusCode::kError);
}

TEST_F(TracedRequest, IsNotTheParentOfAPeriodicTasksRuns) {
  const auto clock = std::make_shared<manual_clock>();
  scheduled_thread_pool_executor pool(traced({.core_threads = 1, .clock = clock}));
  {
    const auto scope = enter("request");
    pool.schedule_at_fixed_rate(1s, 1s, [this] { mark("work"); }, {.name = "tick"});
  }
  for (int run = 0; run < 2; ++run) {
    clock->advance(1s);
    ASSERT_TRUE(pool.wait_quiescent(patience));
  }
  EXPECT_EQ(ended_paths(), (paths{"request", "tick", "tick/work", "tick", "tick/work"}));
}

/// If each task's context extended the last, freeing them would recurse 200,000 deep and overflow the stack.
TEST_F(TracedRequest, KeepsItsValuesButNoEarlierSpansThroughALongChainOfTasks) {
  using opentelemetry::context::RuntimeContext;
  const auto silent = trace::NoopTracerProvider().GetTracer("", "", "");
  thread_pool_executor pool({.core_threads = 1, .observers = {trace_tasks(silent)}});
  std::promise<bool> last_has_value;
  std::future<bool> answer = last_has_value.get_future();
  std::function<void(int)> link = [&](int left) {
    if (left == 0) return last_has_value.set_value(RuntimeContext::GetCurrent().HasKey("value"));
    pool.execute([&link, left] { link(left - 1); });
  };
  const auto token = RuntimeContext::Attach({"value", true});
  link(200'000);
  EXPECT_TRUE(answer.get());
  pool.join();
}

TEST_F(TracedRequest, KeepsItsBaggageAndFewOldValuesThroughALongChainOfScopes) {
  using opentelemetry::context::RuntimeContext;
  thread_pool_executor pool({.core_threads = 1});
  const auto kept_by_each_round = std::make_shared<trace::SpanContext>(false, false);
  std::promise<long> rounds_kept;
  std::future<long> answer = rounds_kept.get_future();
  std::function<void(int)> round = [&](int left) {
    const opentelemetry::nostd::shared_ptr<trace::SpanContext> value(std::shared_ptr{kept_by_each_round});
    const auto scope = RuntimeContext::Attach(RuntimeContext::SetValue("round", value));
    if (left != 0) return pool.execute([&round, left] { round(left - 1); });
    EXPECT_TRUE(RuntimeContext::GetCurrent().HasKey("baggage"));
    rounds_kept.set_value(kept_by_each_round.use_count());
  };
  const auto token = RuntimeContext::Attach({"baggage", true});
  round(5000);
  EXPECT_LT(answer.get(), 300);
  pool.join();
}

}  // namespace
}  // namespace millrace::test
