#pragma once

#include "base/counter.hpp"

#include <millrace/stats.hpp>

#include <algorithm>
#include <array>
#include <bit>
#include <chrono>
#include <cstdint>
#include <memory>

namespace millrace::detail {

/// A `histogram` that one thread writes at a time while any may read it.
class live_histogram {
 public:
  void add(std::chrono::nanoseconds length) noexcept {
    const auto nanoseconds = static_cast<std::uint64_t>(std::max<std::int64_t>(length.count(), 0));
    const std::uint64_t whole_microseconds_below = nanoseconds == 0 ? 0 : (nanoseconds - 1) / 1000;
    const auto bucket = static_cast<std::size_t>(std::bit_width(whole_microseconds_below));
    buckets_[std::min(bucket, histogram::bucket_count - 1)].add();
    nanoseconds_.add(static_cast<double>(nanoseconds));
  }

  void add_to(histogram& total) const noexcept {
    for (std::size_t index = 0; index < buckets_.size(); ++index)
      total.buckets[index] += buckets_[index].get();
    total.sum += std::chrono::duration<double, std::nano>(nanoseconds_.get());
  }

 private:
  std::array<counter, histogram::bucket_count> buckets_;
  reported<double> nanoseconds_;
};

/// Statistics of the jobs that ran. One thread writes them at a time.
struct run_counts {
  struct timings {
    live_histogram queue_wait, run_time, handler_wait, handler_run_time;
  };

  explicit run_counts(bool timed) : timing(timed ? std::make_unique<timings>() : nullptr) {}

  void count_run(bool is_handler, bool threw) noexcept {
    (is_handler ? handlers_completed : completed).add();
    if (threw && !is_handler) failed.add();
  }

  counter completed, failed, handlers_completed;
  const std::unique_ptr<timings> timing;
};

/// Statistics of the tasks that did not pass from the queue to a worker. Any thread may add to them.
struct drop_counts {
  counter rejected, ran_in_caller, evicted, expired, cancelled, abandoned;
  counter never_queued;  ///< Accepted, but handed to a new worker or expired on arrival.
  counter timed_out;
  counter accepted_as_handlers;  ///< Accepted under a bound of their own, outside the task queue.
};

}  // namespace millrace::detail
