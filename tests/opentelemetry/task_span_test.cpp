// What a task's span says.

#include "support/in_child.hpp"
#include "traced_test.hpp"

#include <opentelemetry/trace/noop.h>

#include <boost/asio/post.hpp>
#include <cstdint>

namespace millrace::test {
namespace {

using TaskSpan = traced_test;

template <class T>
T attribute(const sdk::SpanData& span, const std::string& name) {
  return opentelemetry::nostd::get<T>(span.GetAttributes().at(name));
}

TEST_F(TaskSpan, NamesItsTask) {
  thread_pool_executor pool(traced({.name = "images"}));
  const std::int64_t line = __LINE__ + 1;
  pool.submit({.name = "resize", .key = "alice", .tenant = "gold"}, [] {}).get();
  const sdk::SpanData& span = span_named("resize");
  EXPECT_EQ(attribute<std::string>(span, "millrace.pool"), "images");
  EXPECT_EQ(attribute<std::string>(span, "millrace.task.key"), "alice");
  EXPECT_EQ(attribute<std::string>(span, "millrace.task.tenant"), "gold");
  EXPECT_GT(attribute<std::int64_t>(span, "millrace.task.id"), 0);
  EXPECT_EQ(attribute<std::string>(span, "code.file.path"), __FILE__);
  EXPECT_EQ(attribute<std::int64_t>(span, "code.line.number"), line);
  EXPECT_EQ(span.GetStatus(), trace::StatusCode::kUnset);
  EXPECT_FALSE(span.GetAttributes().contains("millrace.task.wait_seconds"));
}

TEST_F(TaskSpan, BeginsWithItsWait) {
  const auto clock = std::make_shared<manual_clock>();
  thread_pool_executor pool(traced({.core_threads = 1, .max_threads = 1, .clock = clock, .timing = true}));
  blocker busy(pool);
  pool.execute({.name = "late"}, [] {});
  clock->advance(90s);
  busy.open();
  pool.join();
  const sdk::SpanData& span = span_named("late");
  EXPECT_EQ(attribute<double>(span, "millrace.task.wait_seconds"), 90);
  EXPECT_GE(span.GetDuration(), 90s);
  ASSERT_EQ(span.GetEvents().size(), 1U);
  EXPECT_EQ(span.GetEvents()[0].GetName(), "started");
  EXPECT_EQ(span.GetEvents()[0].GetTimestamp().time_since_epoch() - span.GetStartTime().time_since_epoch(),
            90s);
}

TEST_F(TaskSpan, HasShortValidText) {
  thread_pool_executor pool(traced({}));
  std::string accents;
  for (int letter = 0; letter < 500; ++letter) accents += "\xC3\xA9";
  pool.submit({.name = "bad\xFF", .key = accents, .tenant = std::string(shown_text_limit, 't')}, [] {}).get();
  const sdk::SpanData& span = span_named("bad\xEF\xBF\xBD");
  EXPECT_EQ(attribute<std::string>(span, "millrace.task.key"), accents.substr(0, 196) + "...");
  EXPECT_EQ(attribute<std::string>(span, "millrace.task.tenant"), std::string(shown_text_limit, 't'));
}

TEST_F(TaskSpan, HasWhatItsTaskThrew) {
  thread_pool_executor pool(traced({}));
  const auto fails_later = []() -> asio::awaitable<void> {
    co_await suspend();
    throw std::out_of_range("no such row");
  };
  EXPECT_THROW(pool.submit({.name = "coroutine"}, fails_later).get(), std::out_of_range);
  EXPECT_THROW(pool.submit({.name = "odd"}, [] { throw 7; }).get(), int);
  EXPECT_EQ(span_named("coroutine").GetStatus(), trace::StatusCode::kError);
  EXPECT_EQ(span_named("coroutine").GetDescription(), "no such row");
  EXPECT_EQ(attribute<std::string>(span_named("coroutine"), "error.type"), "std::out_of_range");
  EXPECT_EQ(attribute<std::string>(span_named("odd"), "error.type"), "_OTHER");
}

TEST_F(TaskSpan, SaysWhyItsTaskWasRefused) {
  thread_pool_executor pool(traced({.core_threads = 1, .max_threads = 1, .queue_capacity = 1}));
  const blocker busy(pool);
  pool.execute([] {});
  EXPECT_THROW(pool.execute({.name = "refused"}, [] {}), rejected_execution);
  EXPECT_EQ(attribute<std::string>(span_named("refused"), "error.type"), "dropped");
  EXPECT_EQ(span_named("refused").GetDescription(), make_error_code(errc::saturated).message());
}

TEST_F(TaskSpan, IsNotMadeForAHandler) {
  thread_pool_executor pool(traced({}));
  asio::post(pool, [this] { mark("handler's own"); });
  pool.join();
  EXPECT_EQ(ended_paths(), paths{"handler's own"});
}

TEST_F(TaskSpan, NeedsATracer) { EXPECT_THROW((void)trace_tasks({}), std::invalid_argument); }

TEST(TaskSpanSetup, NeedsTheTaskLocalContext) {
  expect_in_child([] {
    try {
      (void)trace_tasks(trace::NoopTracerProvider().GetTracer("", "", ""));
    } catch (const std::logic_error& error) {
      return std::string_view(error.what()).find("use_task_local_context") != std::string_view::npos;
    }
    return false;
  });
}

// The next two are quoted in docs/guide/observing.md.

millrace::pool_options traced_options(const tracer_ptr& tracer) {
  millrace::use_task_local_context();
  return {.observers = {millrace::trace_tasks(tracer, "images")}, .timing = true};
}

asio::awaitable<void> serve(tracer_ptr tracer, millrace::thread_pool_executor& images) {
  const auto span = tracer->StartSpan("GET /thumbnail");
  const trace::Scope scope(span);
  co_await images.submit({.name = "decode"}, [] {});
  co_await images.submit({.name = "resize"}, [] {});
  span->End();
}

TEST_F(TaskSpan, IsAsTheManualShows) {
  thread_pool_executor images(traced_options(tracer));
  thread_pool_executor front(1);
  front.submit([&] { return serve(tracer, images); }).get();
  front.join();
  images.join();
  EXPECT_EQ(ended_paths(), (paths{"GET /thumbnail", "GET /thumbnail/decode", "GET /thumbnail/resize"}));
}

}  // namespace
}  // namespace millrace::test
