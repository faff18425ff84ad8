#pragma once

#include "interleavings/rig.hpp"
#include "interleavings/simulation/driver.hpp"

#include <list>

namespace millrace::interleavings {

/// One read, write or wait.
struct io_operation {
  errand* handler = nullptr;  ///< Null if it completes inline.
  test::tracked_work work;
  action inside;  ///< What an inline completion does.
  int runs = 0;
  gate done;  ///< Opened by an inline completion.
};

/// A pool with a simulated reactor, which starts with the first operation.
class io_rig : public rig {
 public:
  explicit io_rig(pool_options options);
  io_rig(const io_rig&) = delete;
  io_rig& operator=(const io_rig&) = delete;
  ~io_rig();

  /// What the first operation does.
  void start_io();
  /// What `get_io_context()` does.
  void share_context();
  [[nodiscard]] int most_threads_polling() const noexcept { return driver_.most_threads_inside(); }

  /// Starts an operation that is outstanding work until it has posted `handler`.
  io_operation& start_operation(action handler = {});
  /// Starts one that needs no worker to complete, as with `use_future` or the context's own executor.
  io_operation& start_inline_operation(action inside = {});

  /// Its event happens, for a poll to find.
  void make_ready(io_operation& operation);
  /// It succeeds at once or is cancelled, and so passes by the reactor.
  void post_operation(io_operation& operation);
  void complete(io_operation& operation) { coin() ? make_ready(operation) : post_operation(operation); }

  /// Once all threads rest, every operation and handler has run, and no thread will wake by itself.
  void check_all_completed(simulation::location where = simulation::location::current());

 private:
  task task_for(io_operation& operation);

  simulation::driver driver_;
  bool shared_ = false;
  std::list<io_operation> operations_;
};

}  // namespace millrace::interleavings
