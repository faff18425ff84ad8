#pragma once

#include <millrace/detail/spin_lock.hpp>
#include <millrace/duration.hpp>
#include <millrace/task.hpp>

#include <algorithm>
#include <array>
#include <atomic>
#include <boost/asio/basic_waitable_timer.hpp>
#include <boost/asio/dispatch.hpp>
#include <boost/asio/execution/context.hpp>
#include <boost/asio/execution/executor.hpp>
#include <boost/asio/execution/outstanding_work.hpp>
#include <boost/asio/execution_context.hpp>
#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/prefer.hpp>
#include <boost/asio/query.hpp>
#include <boost/system/error_code.hpp>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <utility>

namespace millrace::detail {

namespace asio = boost::asio;

/// Runs a timer's handler on the thread that finds it due. So the timer needs no worker, and holds no strand.
class direct_executor {
 public:
  template <class Executor>
  static direct_executor beside(const Executor& other) noexcept {
    if constexpr (asio::execution::is_executor<Executor>::value) {
      return direct_executor(asio::query(other, asio::execution::context));
    } else {
      return direct_executor(other.context());
    }
  }

  [[nodiscard]] asio::execution_context& query(asio::execution::context_t /*property*/) const noexcept {
    return *context_;
  }
  template <std::invocable F>
  void execute(F function) const {
    function();
  }
  bool operator==(const direct_executor&) const noexcept = default;

 private:
  explicit direct_executor(asio::execution_context& context) noexcept : context_(&context) {}

  asio::execution_context* context_;
};

/// A socket, a deadline for each direction, and one timer for both. A stream shares it with its operations.
///
/// The timer stays set from one operation to the next, and is moved only to an earlier time. When it rings it
/// is set again for whatever is pending then. It is cancelled when a handler returns and nothing is pending.
///
/// The timer's handler may run beside any call of the user's, so it never touches the socket. It asks the
/// executor of the late operation to close it.
template <class Socket>
class timed_socket : public std::enable_shared_from_this<timed_socket<Socket>> {
 public:
  /// The reads, or the writes and connects. Operations that have a deadline are numbered from 1.
  struct direction {
    // Only the user's calls and the operations use these. Any thread may destroy an operation.
    time_point next_deadline = never;
    std::uint64_t started = 0;
    std::atomic<bool> pending{false};

    // Guarded by the lock.
    std::uint64_t finished = 0, timed_out = 0;
    time_point watched_deadline = never;
    task on_deadline;
  };

  template <class... Args>
  explicit timed_socket(std::in_place_t /*tag*/, Args&&... args)
      : socket(std::forward<Args>(args)...), timer_(direct_executor::beside(socket.get_executor())) {}

  void expire_at(time_point deadline) noexcept {
    for (direction* side : {&reads, &writes}) {
      if (!side->pending.load(std::memory_order_relaxed)) side->next_deadline = deadline;
    }
  }

  /// Makes the `on_deadline` of an operation whose handler runs on `executor`. It counts as work there, since
  /// the operation may finish while the timer's handler is calling it.
  template <class Executor>
  task closer(direction& side, std::uint64_t number, const Executor& executor) {
    const auto close_on = [this, &side, number](const auto& target) {
      asio::dispatch(target, [weak = this->weak_from_this(), &side, number] {
        if (const auto self = weak.lock()) self->time_out(side, number);
      });
    };
    if constexpr (asio::execution::is_executor<Executor>::value) {
      // A work guard would hold two copies, and copies of an executor are much of an operation's cost.
      return [close_on, work = asio::prefer(executor, asio::execution::outstanding_work_t::tracked)] {
        close_on(work);
      };
    } else {
      return [close_on, work = asio::make_work_guard(executor)] { close_on(work.get_executor()); };
    }
  }

  /// Call once the operation has started, so that the socket is not closed while it starts.
  void watch(direction& side, std::uint64_t number, time_point deadline, task&& on_deadline) {
    const std::lock_guard lock(guard_);
    if (side.finished >= number) return;
    side.watched_deadline = deadline;
    side.on_deadline = std::move(on_deadline);
    if (deadline < rings_at_) set_timer(deadline);
  }

  /// Closes the socket, unless the operation has finished.
  void time_out(direction& side, std::uint64_t number) noexcept {
    const std::lock_guard lock(guard_);
    if (side.finished >= number) return;
    side.timed_out = number;
    close_socket();
  }

  /// Returns true if the operation timed out.
  bool finish(direction& side, std::uint64_t number) noexcept {
    task unused;  // Holds the user's executor, so it is destroyed after the lock is released.
    const std::lock_guard lock(guard_);
    unused = stop_watching(side);
    side.finished = number;
    return side.timed_out == number;
  }

  /// A timer that is set would keep its context running.
  void cancel_timer_if_unused() noexcept {
    const std::lock_guard lock(guard_);
    if (rings_at_ != never && earliest_deadline() == never) set_timer(never);
  }

  void close() noexcept {
    const std::lock_guard lock(guard_);
    close_socket();
  }

  void cancel() noexcept {
    const std::lock_guard lock(guard_);
    boost::system::error_code ignored;
    static_cast<void>(socket.cancel(ignored));
  }

  Socket release() {
    cancel();
    const std::lock_guard lock(guard_);
    return std::move(socket);
  }

  Socket socket;
  direction reads, writes;

 private:
  using clock = time_point::clock;

  static task stop_watching(direction& side) noexcept {
    side.watched_deadline = never;
    return std::move(side.on_deadline);
  }

  [[nodiscard]] time_point earliest_deadline() const noexcept {
    return std::min(reads.watched_deadline, writes.watched_deadline);
  }

  void close_socket() noexcept {
    boost::system::error_code ignored;
    static_cast<void>(socket.close(ignored));
  }

  void set_timer(time_point when) {
    rings_at_ = never;
    timer_.expires_at(when);
    if (when == never) return;
    timer_.async_wait([weak = this->weak_from_this()](boost::system::error_code cancelled) {
      if (cancelled) return;
      if (const auto self = weak.lock()) self->ring();
    });
    rings_at_ = when;
  }

  void ring() {
    const time_point now = clock::now();
    const auto take_if_late = [now](direction& side) {
      return side.watched_deadline <= now ? stop_watching(side) : task();
    };
    std::array<task, 2> closers;
    {
      const std::lock_guard lock(guard_);
      closers = {take_if_late(reads), take_if_late(writes)};
      set_timer(earliest_deadline());
    }
    for (task& each : closers) {
      if (each) each();
    }
  }

  spin_lock guard_;  // Guards the timer and its time. Without a strand, it also orders a timeout's close.
  asio::basic_waitable_timer<clock, asio::wait_traits<clock>, direct_executor> timer_;
  time_point rings_at_ = never;
};

}  // namespace millrace::detail
