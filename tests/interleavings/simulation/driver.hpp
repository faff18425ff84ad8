#pragma once

#include "interleavings/simulation/machine.hpp"

#include <millrace/detail/io_driver.hpp>
#include <millrace/detail/sync.hpp>

#include <cstddef>
#include <vector>

namespace millrace::simulation {

/// A reactor on the simulated machine. Like an edge-triggered epoll, it reports each event and each interrupt
/// to one poll only, whether or not that poll would have waited.
class driver final : public detail::io_driver {
 public:
  explicit driver(detail::pool_core& pool) noexcept;

  /// What the first I/O object does.
  void start();
  /// The event that `operation` waits for happens.
  void make_ready(task operation);

 private:
  std::size_t poll(time_point real_deadline) noexcept override;
  void interrupt() noexcept override;
  void start_if_needed() noexcept override { start(); }

  detail::pool_core& pool_;
  mutex start_guard_;
  bool started_ = false;

  std::vector<task> ready_;
  detail::atomic<unsigned> events_{0};  // Orders an operation's start before its run, and nothing else.
  bool interrupted_ = false;
  bool polling_ = false;
  race_probe poller_state_;
};

}  // namespace millrace::simulation
