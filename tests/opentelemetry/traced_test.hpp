#pragma once

#include "support/eventually.hpp"
#include "support/gate.hpp"

#include <millrace/millrace.hpp>
#include <millrace/opentelemetry.hpp>

#include <gtest/gtest.h>
#include <opentelemetry/exporters/memory/in_memory_span_exporter.h>
#include <opentelemetry/sdk/trace/simple_processor.h>
#include <opentelemetry/sdk/trace/tracer_provider.h>

#include <atomic>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <chrono>
#include <memory>
#include <set>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

namespace millrace::test {

using namespace std::chrono_literals;
namespace asio = boost::asio;
namespace trace = opentelemetry::trace;
namespace sdk = opentelemetry::sdk::trace;

using tracer_ptr = opentelemetry::nostd::shared_ptr<trace::Tracer>;
using paths = std::multiset<std::string>;

/// Lets other coroutines run before the caller goes on.
inline asio::awaitable<void> suspend() {
  asio::steady_timer timer(co_await asio::this_coro::executor, 0s);
  co_await timer.async_wait(asio::use_awaitable);
}

/// Has the SDK's tracer, and fails a test that leaves a span open.
class traced_test : public testing::Test {
 protected:
  traced_test() {
    use_task_local_context();
    auto exporter = std::make_unique<opentelemetry::exporter::memory::InMemorySpanExporter>(10'000);
    exported_ = exporter->GetData();
    provider_ = std::make_unique<sdk::TracerProvider>(
        std::make_unique<counting_processor>(std::move(exporter), started_));
    tracer = provider_->GetTracer("tests");
  }

  void TearDown() override { EXPECT_EQ(ended().size(), started_); }

  /// The fixture keeps each observer, so that its destructor cannot end a span that it has forgotten.
  pool_options traced(pool_options options) {
    options.observers = {observers_.emplace_back(trace_tasks(tracer, options.name))};
    return options;
  }

  /// A span that is active until the result is destroyed.
  [[nodiscard]] trace::Scope enter(const std::string& name) const { return {tracer->StartSpan(name)}; }
  /// A span that ends at once, under the active one.
  void mark(const std::string& name) const { tracer->StartSpan(name)->End(); }

  const std::vector<std::unique_ptr<sdk::SpanData>>& ended() {
    for (auto& span : exported_->GetSpans()) ended_.push_back(std::move(span));
    return ended_;
  }

  const sdk::SpanData& span_named(const std::string& name) {
    for (const auto& span : ended()) {
      if (span->GetName() == name) return *span;
    }
    throw std::runtime_error("no span has ended with the name " + name);
  }

  /// For each span that has ended, the names from its trace's root down to it, such as `request/load`.
  paths ended_paths() {
    paths all;
    for (const auto& span : ended()) all.insert(path_of(*span));
    return all;
  }

  tracer_ptr tracer;

 private:
  class counting_processor final : public sdk::SimpleSpanProcessor {
   public:
    counting_processor(std::unique_ptr<sdk::SpanExporter> exporter, std::atomic<std::size_t>& started)
        : SimpleSpanProcessor(std::move(exporter)), started_(started) {}
    void OnStart(sdk::Recordable& /*span*/, const trace::SpanContext& /*parent*/) noexcept override {
      ++started_;
    }

   private:
    std::atomic<std::size_t>& started_;
  };

  std::string path_of(const sdk::SpanData& span) const {
    std::string name(span.GetName());
    if (!span.GetParentSpanId().IsValid()) return name;
    for (const auto& other : ended_) {
      if (other->GetSpanId() == span.GetParentSpanId() && other->GetTraceId() == span.GetTraceId())
        return path_of(*other) + '/' + name;
    }
    return "(open)/" + name;
  }

  std::atomic<std::size_t> started_ = 0;
  std::shared_ptr<opentelemetry::exporter::memory::InMemorySpanData> exported_;
  std::unique_ptr<sdk::TracerProvider> provider_;
  std::vector<std::unique_ptr<sdk::SpanData>> ended_;
  std::vector<std::shared_ptr<observer>> observers_;
};

}  // namespace millrace::test
