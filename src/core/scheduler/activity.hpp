#pragma once

#include "base/counter.hpp"
#include "base/task_identity.hpp"

#include <millrace/detail/spin_lock.hpp>
#include <millrace/duration.hpp>

#include <atomic>
#include <concepts>
#include <cstdint>
#include <mutex>
#include <source_location>

namespace millrace::detail {

/// What a worker runs, written by the worker for other threads to read. A reader that races with the step
/// from one job to the next may see parts of both.
class activity {
 public:
  /// For a job that has no ids or labels, when none are shown.
  void show(std::source_location origin, bool is_handler) noexcept {
    origin_.set(origin);
    is_handler_.set(is_handler);
  }

  /// The labels must last until the next call.
  [[gnu::always_inline]] void show(const task_identity& job) noexcept {
    show(job.origin, job.is_handler);
    show_task(job.ids, job.labels);
  }
  /// Leaves the origin, until the next job.
  [[gnu::always_inline]] void hide_task() noexcept { show_task({}, nullptr); }

  /// Only the worker's own thread may use the labels.
  [[nodiscard]] task_identity shown() const noexcept {
    return {origin_.get(),
            is_handler_.get(),
            {id_.get(), parent_id_.get()},
            labels_.load(std::memory_order_acquire)};
  }

  /// For any thread.
  auto read(std::invocable<const task_identity&> auto reader) const {
    const std::lock_guard lock(reading_);
    return reader(shown());
  }

  /// When the current job began, if the pool measures that; `never` between jobs.
  reported<time_point> since{never};
  /// When the latest job began.
  reported<time_point> last_start{time_point::min()};

 private:
  [[gnu::always_inline]] void show_task(task_ids ids, const task_options* labels) noexcept {
    id_.set(ids.own);
    parent_id_.set(ids.parent);
    if (labels_.load(std::memory_order_relaxed) != nullptr) return replace_labels(labels);
    labels_.store(labels, std::memory_order_release);
  }

  [[gnu::noinline]] void replace_labels(const task_options* labels) noexcept {
    const std::lock_guard lock(reading_);
    labels_.store(labels, std::memory_order_release);
  }

  reported<std::source_location> origin_;
  reported<bool> is_handler_;
  reported<std::uint64_t> id_, parent_id_;
  mutable spin_lock reading_;  // Keeps labels that are shown from being taken down.
  std::atomic<const task_options*> labels_{nullptr};
};

}  // namespace millrace::detail
