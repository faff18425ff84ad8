#pragma once

#include "workers/worker.hpp"

#include <millrace/detail/sync.hpp>
#include <millrace/threads.hpp>

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

namespace millrace::detail {

/// A pool's workers, by duty. Guarded by the pool's lock.
class roster {
 public:
  /// A vacant worker, made if need be. Nothing else here allocates.
  worker& vacancy(bool timing);
  void assign(worker& member, duty next) noexcept;

  [[nodiscard]] std::size_t on(duty status) const noexcept {
    return heads_[static_cast<std::size_t>(status)];
  }
  [[nodiscard]] std::size_t idle() const noexcept {
    return on(duty::arriving) + on(duty::awake) + on(duty::parked);
  }
  [[nodiscard]] std::size_t live() const noexcept { return on(duty::busy) + idle(); }
  /// What `core_threads` and `max_threads` bound.
  [[nodiscard]] std::size_t count() const noexcept { return live() + on(duty::starting); }

  [[nodiscard]] const std::vector<std::unique_ptr<worker>>& all() const noexcept { return all_; }
  /// The most recent last.
  [[nodiscard]] const std::vector<worker*>& parked() const noexcept { return parked_; }

  std::size_t largest = 0;
  std::uint64_t threads_named = 0;
  time_point first_start_overdue{};  ///< In real time. See await_first_worker().
  bool has_spinner = false;
  /// An `awake` worker that leaves the jobs to the busy ones, and looks again by itself. None is called
  /// meanwhile.
  worker* dozer = nullptr;

  /// Each thread that leaves joins the one before it, so only this one is left for the pool to join.
  thread_handle last_to_leave;

  /// Workers that have stopped being idle for a job that they have yet to take from its lane. While there are
  /// any, the pool looks fuller than it is. Raised under the lock, and lowered without it.
  atomic<std::size_t> takers{0};

 private:
  std::vector<std::unique_ptr<worker>> all_;
  std::vector<worker*> vacant_, parked_;
  std::array<std::size_t, static_cast<std::size_t>(duty::parked) + 1> heads_{};
};

}  // namespace millrace::detail
