#pragma once

#include "insight/activity.hpp"
#include "insight/ledger.hpp"
#include "lanes/lane.hpp"
#include "workers/parker.hpp"
#include "workers/spin_governor.hpp"

#include <millrace/task.hpp>
#include <millrace/threads.hpp>

#include <cstddef>
#include <cstdint>
#include <string>

namespace millrace::detail {

/// The last three are idle.
enum class duty : std::uint8_t {
  vacant,    ///< No thread.
  starting,  ///< Counts against `max_threads`, but its thread may yet fail to start.
  leaving,   ///< No longer counts.
  busy,
  arriving,  ///< Will look for work unasked, but is in user code, so nobody relies on it doing so soon.
  awake,     ///< Will look for work at once.
  parked     ///< Must be told to look.
};

enum class job_kind : std::uint8_t { task, handler, due_task };

/// What a worker runs next.
struct job {
  task work;
  job_kind kind = job_kind::task;
  time_point due{};  ///< Of a `due_task`.
  /// When the job before ended, if that was timed and the worker has done nothing since but pop this one. It
  /// saves a reading of the clock, and those are most of what timing costs.
  time_point follows = never;
};

/// A place for one thread at a time. It lasts as long as its pool, and so do its counts.
struct alignas(line_size) worker {
  worker(std::size_t number, bool timing) : index(number), counts(timing) {}

  const std::size_t index;
  parker wakeup;

  // Guarded by the pool's lock.
  duty status = duty::vacant;
  std::string name;  // Its own thread may read it freely.
  thread_handle thread;
  time_point idle_since{};
  time_point watching = never;                  // While parked: the due time at which it will wake by itself.
  time_point reported_run = time_point::min();  // When the run that the watchdog last reported began.

  // Written by its own thread alone.
  alignas(line_size) tally turns;  // Jobs that have returned, not counting those run inside another.
  job_kind last_kind = job_kind::task;
  unsigned in_a_row = 0;  // Tasks, or handlers, since the last of the other kind.
  bool taking = false;    // See `roster::takers`.
  spin_governor searching;
  activity current;
  ledger counts;
};

}  // namespace millrace::detail
