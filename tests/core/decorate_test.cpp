#include "support/async_calls.hpp"
#include "support/pool_test.hpp"

#include <functional>

namespace millrace::test {
namespace {

thread_local int request_id = 0;

task carry_request_id(task body) {
  return [id = request_id, inner = std::move(body)]() mutable {
    const int outer = std::exchange(request_id, id);
    inner();
    request_id = outer;
  };
}

class Decorate : public pool_test {
 protected:
  ~Decorate() override { request_id = 0; }
  std::function<void()> record_id = [this] { ran.add(request_id); };
};

TEST_F(Decorate, CarriesContextThroughEveryWayOfSubmittingATask) {
  scheduled_test_pool pool(wired({.decorate = carry_request_id}));
  const std::vector<std::function<void()>> ways{[&] { pool.post(record_id); },
                                                [&] { pool.execute(record_id); },
                                                [&] { EXPECT_FALSE(pool.try_execute(record_id)); },
                                                [&] { pool.submit(record_id); },
                                                [&] { submit_for_token(pool, record_id); },
                                                [&] { execute_when_room(pool, record_id); },
                                                [&] { pool.invoke_all(std::vector{record_id}); },
                                                [&] { pool.schedule(1s, record_id); }};
  for (const auto& submit : ways) {
    ++request_id;
    submit();
    advance(pool, 1s);
  }
  EXPECT_EQ(ran.entries(), (numbers{0, 2, 3, 4, 5, 6, 7, 8})) << "the first is a handler, not a task";
}

TEST_F(Decorate, WrapsAPeriodicTaskOnceForEveryRun) {
  int wrappings = 0;
  scheduled_test_pool pool(wired({.decorate = [&](task body) {
    ++wrappings;
    return carry_request_id(std::move(body));
  }}));
  request_id = 7;
  periodic series = pool.schedule_at_fixed_rate(1s, 1s, [this, held = capture] { record_id(); });
  request_id = 8;
  advance(pool, 3s);
  EXPECT_EQ(ran.entries(), (numbers{7, 7, 7}));
  EXPECT_EQ(wrappings, 1);
  EXPECT_EQ(uncaught.size(), 0U);
  series.cancel();
  EXPECT_EQ(capture.use_count(), 1);
}

TEST_F(Decorate, KeepsTheSubmittersContextThroughAWaitForRoom) {
  test_pool pool(wired({.queue_capacity = handoff, .decorate = carry_request_id}));
  blocker busy(pool);
  request_id = 5;
  execute_when_room(pool, record_id);
  request_id = 6;
  busy.open();
  ASSERT_TRUE(ran.await_size(1));
  EXPECT_EQ(ran.entries(), numbers{5});
}

TEST_F(Decorate, LeavesTheFutureAndOptionsOutside) {
  test_pool pool(wired({.queue = queues::priority(), .decorate = [&](task body) -> task {
                          return [held = capture, inner = std::move(body)]() mutable { inner(); };
                        }}));
  blocker busy(pool);
  auto failing = pool.submit(fail);
  auto urgent = pool.submit({.name = "urgent", .priority = 1}, answer);
  auto cancelled = pool.submit(answer);
  const long wrappers = capture.use_count();
  EXPECT_TRUE(cancelled.cancel());
  EXPECT_EQ(capture.use_count(), wrappers - 1);
  busy.open();
  advance(pool, 0s);
  EXPECT_EQ(value_of(urgent), 42);
  EXPECT_EQ(message_thrown_by([&] { value_of(failing); }), "boom");
  EXPECT_EQ(hooks->calls(hook::before_execute).at(1).name, "urgent");
  for (const hook_call& call : hooks->calls(hook::before_execute)) {
    EXPECT_FALSE(mentions(call.origin.function_name(), "lambda")) << "the origin is not the decorator";
  }
  EXPECT_EQ(capture.use_count(), 1);
}

TEST_F(Decorate, AWrapperThatThrowsOrSkipsTheBodyFailsTheFuture) {
  test_pool throwing(wired({.decorate = [](task /*body*/) -> task { return fail; }}));
  EXPECT_EQ(message_thrown_by([&] { value_of(throwing.submit(answer)); }), "boom");
  EXPECT_TRUE(counters_balance(throwing));

  test_pool skipping(wired({.decorate = [](task /*body*/) -> task { return nothing; }}));
  auto result = skipping.submit(answer);
  ASSERT_TRUE(result.wait_for(patience));
  EXPECT_ANY_THROW(result.get());
  EXPECT_TRUE(counters_balance(skipping));
}

TEST_F(Decorate, OneThatThrowsFailsTheSubmissionAndTakesNoPlace) {
  bool failing = true;
  scheduled_test_pool pool(wired({.queue_capacity = 1, .decorate = [&](task body) {
                                    if (failing) fail();
                                    return body;
                                  }}));
  const auto holder = [held = capture] {};
  EXPECT_THROW(pool.execute(holder), std::runtime_error);
  EXPECT_THROW(pool.submit(holder), std::runtime_error);
  EXPECT_THROW(static_cast<void>(pool.try_execute(holder)), std::runtime_error);
  EXPECT_THROW(pool.schedule(0s, holder), std::runtime_error);
  EXPECT_THROW(pool.schedule_at_fixed_rate(0s, 1s, holder), std::runtime_error);
  auto with_token = submit_for_token(pool, holder);
  EXPECT_EQ(message_thrown_by([&] { value_of(with_token); }), "boom");
  EXPECT_EQ(capture.use_count(), 2);
  EXPECT_TRUE(counters_balance(pool));
  failing = false;
  const blocker busy(pool);
  EXPECT_EQ(pool.try_execute(nothing), error_code());
}

TEST_F(Decorate, OneThatReturnsNoTaskIsRefusedByName) {
  test_pool pool(wired({.decorate = [](task /*body*/) { return task(); }}));
  EXPECT_TRUE(mentions(message_thrown_by<std::invalid_argument>([&] { pool.submit(answer); }), "decorate"));
  EXPECT_EQ(pool.stats().accepted, 0U);
}

TEST_F(Decorate, TheBodyKeepsItsStopToken) {
  test_pool pool(wired({.decorate = carry_request_id}));
  auto result = pool.submit(until_stopped(ran));
  ASSERT_TRUE(ran.await_size(1));
  EXPECT_FALSE(result.cancel());
  EXPECT_TRUE(value_of(result));
}

TEST_F(Decorate, AWrapperThatSwallowsAnExceptionLeavesNoFutureWithoutAValue) {
  test_pool pool(wired({.decorate = [](task body) -> task {
    return [inner = std::move(body)]() mutable { EXPECT_THROW(inner(), std::runtime_error); };
  }}));
  EXPECT_EQ(message_thrown_by([&] { value_of(pool.submit(fail)); }), "boom");
}

TEST_F(Decorate, SeveralLayersServeEveryRunOfASeriesThatThrows) {
  scheduled_test_pool pool(
      wired({.decorate = [](task body) { return carry_request_id(carry_request_id(std::move(body))); }}));
  request_id = 7;
  pool.schedule_at_fixed_rate(1s, 1s,
                              [this] {
                                record_id();
                                fail();
                              },
                              {.continue_after_error = true});
  advance(pool, 3s);
  EXPECT_EQ(ran.entries(), (numbers{7, 7, 7}));
  EXPECT_EQ(uncaught.entries(), strings(3, "boom"));
}

TEST_F(Decorate, ATaskReturnedByShutdownNowKeepsItsContext) {
  test_pool pool(wired({.decorate = carry_request_id}));
  const blocker stuck(pool);
  request_id = 1;
  pool.execute(record_id);
  auto result = pool.submit([] { return request_id; });
  request_id = 2;
  for (task& work : pool.shutdown_now()) work();
  EXPECT_EQ(ran.entries(), numbers{1});
  EXPECT_EQ(value_of(result), 1);
}

}  // namespace
}  // namespace millrace::test
