#pragma once

#include "interleavings/simulation/machine.hpp"

#include <millrace/detail/io_driver.hpp>
#include <millrace/detail/sync.hpp>
#include <millrace/task.hpp>

#include <cstddef>
#include <deque>

namespace millrace::simulation {

/// An `io_context` on the simulated machine. As in Asio, an operation goes to whichever thread comes first, a
/// poll sees no event while another thread waits for them, and the last work's end stops it.
class driver final : public detail::io_driver {
 public:
  explicit driver(detail::pool_core& pool) noexcept;

  void make_io_object() noexcept { has_io_objects_ = true; }
  /// Each operation is work from this call until it has run.
  void start_work() noexcept { ++work_; }
  /// The event that `operation` waits for happens.
  void make_ready(task operation);
  /// It needs no event.
  void post(task operation);

  [[nodiscard]] int most_threads_inside() const noexcept { return most_inside_; }

 private:
  bool poll_one() override { return run(false); }
  bool run_one() override { return run(true); }
  [[nodiscard]] bool has_io_objects() const noexcept override { return has_io_objects_; }
  void post_wakeup() noexcept override;
  void set_alarm(time_point real_time) override;
  void release_work_guard() noexcept override;
  bool restart_if_stopped() noexcept override;

  bool run(bool waits);
  task take(bool waits);
  void queue(std::deque<task>& operations, task operation);
  void finish_work() noexcept;

  // No other thread runs between two steps, so these need no lock.
  detail::pool_core& pool_;
  bool has_io_objects_ = false;
  std::deque<task> events_, queue_;
  detail::atomic<unsigned> handovers_{0};  // Orders an operation's start before its run, and nothing else.
  time_point alarm_ = detail::never;
  bool wakeup_queued_ = false;
  int inside_ = 0, most_inside_ = 0, waiting_ = 0;
  bool guarded_ = true, stopped_ = false;
  std::size_t work_ = 1;
};

}  // namespace millrace::simulation
