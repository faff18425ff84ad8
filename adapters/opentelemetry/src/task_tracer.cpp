// The observer that keeps a span open for each task that runs.

#include "context_storage.hpp"
#include "task_span.hpp"

#include <millrace/opentelemetry.hpp>

#include <array>
#include <cstdint>
#include <mutex>
#include <stdexcept>
#include <string>
#include <unordered_map>
#include <utility>

namespace millrace {
namespace detail {
namespace {

class task_tracer final : public observer {
 public:
  task_tracer(otel::nostd::shared_ptr<otel::trace::Tracer> tracer, std::string_view pool)
      : tracer_(std::move(tracer)), pool_(pool) {}

  void before_execute(const task_info& work) override {
    if (work.is_handler) return;
    auto run = std::make_unique<traced_run>(start_span(*tracer_, work, pool_));
    shard& home = shard_of(work);
    const std::lock_guard lock(home.mutex);
    home.runs.try_emplace(work.id, std::move(run));
  }

  void after_execute(const task_info& work, std::exception_ptr error) override {
    if (work.is_handler) return;
    if (const auto run = take_run(work)) end_span(*run->span, error);
  }

  void on_dropped(const task_info& work, boost::system::error_code reason) override {
    if (!work.is_handler) end_dropped_span(*start_span(*tracer_, work, pool_), reason);
  }

 private:
  struct traced_run {
    explicit traced_run(span_ptr started) : span(std::move(started)) {}

    span_ptr span;
    value_scope active = activate_for_task(span);
  };

  /// Runs are found by id, since a coroutine task may end on another thread and without its task-locals.
  struct alignas(64) shard {
    std::mutex mutex;  // Guards the next.
    std::unordered_map<std::uint64_t, std::unique_ptr<traced_run>> runs;
  };

  shard& shard_of(const task_info& work) noexcept { return shards_[work.id % shards_.size()]; }

  std::unique_ptr<traced_run> take_run(const task_info& work) {
    shard& home = shard_of(work);
    const std::lock_guard lock(home.mutex);
    auto entry = home.runs.extract(work.id);
    return entry ? std::move(entry.mapped()) : nullptr;
  }

  otel::nostd::shared_ptr<otel::trace::Tracer> tracer_;
  std::string pool_;
  std::array<shard, 31> shards_;
};

}  // namespace
}  // namespace detail

std::shared_ptr<observer> trace_tasks(opentelemetry::nostd::shared_ptr<opentelemetry::trace::Tracer> tracer,
                                      std::string_view pool) {
  if (!tracer) throw std::invalid_argument("millrace: trace_tasks needs a tracer");
  if (!detail::has_task_local_context())
    throw std::logic_error("millrace: call use_task_local_context() before trace_tasks()");
  return std::make_shared<detail::task_tracer>(std::move(tracer), pool);
}

}  // namespace millrace
