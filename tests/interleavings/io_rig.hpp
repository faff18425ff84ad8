#pragma once

#include "interleavings/rig.hpp"
#include "interleavings/simulation/driver.hpp"

#include <list>

namespace millrace::interleavings {

/// One read, write or wait.
struct io_operation {
  errand* handler = nullptr;  ///< Null if it completes inline.
  test::tracked_work work;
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

  void start_io() { driver_.start(); }

  /// Starts an operation that is outstanding work until it has posted or dispatched `handler`.
  io_operation& start_operation(action handler = {});
  /// Starts one that needs no worker to complete, as with `use_future`.
  io_operation& start_inline_operation();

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
  std::list<io_operation> operations_;
};

}  // namespace millrace::interleavings
