#pragma once

// Where the timers of `asio::cancel_after` live. Not on a pool's context, since the operation may end after
// its pool; and on one thread, since Asio needs the timer's handler and the operation's to take turns.

#include <millrace/detail/core_api.hpp>
#include <millrace/detail/per_process.hpp>

#include <atomic>
#include <boost/asio/cancellation_signal.hpp>
#include <boost/asio/cancellation_type.hpp>
#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/post.hpp>
#include <boost/version.hpp>
#include <condition_variable>
#include <exception>
#include <memory>
#include <mutex>
#include <source_location>
#include <utility>

#if BOOST_VERSION >= 108600
#include <boost/asio/detail/timed_cancel_op.hpp>
#endif

namespace millrace::detail {

namespace asio = boost::asio;

/// Whether a handler is that of `cancel_after` or `cancel_at`, or wraps one.
template <class Handler>
inline constexpr bool has_timer = false;
template <template <class...> class Wrapper, class... Parts>
inline constexpr bool has_timer<Wrapper<Parts...>> = (has_timer<Parts> || ...);
#if BOOST_VERSION >= 108600
template <class... Parts>
inline constexpr bool has_timer<asio::detail::timed_cancel_op_handler<Parts...>> = true;
#endif

/// Stands between a timer and an operation that is still starting, which cannot be cancelled yet.
/// Thread-safe.
class held_cancellation {
 public:
  [[nodiscard]] asio::cancellation_slot slot() noexcept { return signal_.slot(); }

  void request(asio::cancellation_type type) {
    std::unique_lock lock(guard_);
    requested_ |= type;
    if (!started_) return;
    lock.unlock();
    signal_.emit(type);
  }

  void operation_started() {
    std::unique_lock lock(guard_);
    started_ = true;
    const asio::cancellation_type type = requested_;
    lock.unlock();
    if (type != asio::cancellation_type::none) signal_.emit(type);
  }

 private:
  asio::cancellation_signal signal_;
  std::mutex guard_;  // Guards all below.
  asio::cancellation_type requested_ = asio::cancellation_type::none;
  bool started_ = false;
};

/// One for the process, started on first need and never destroyed. A template, so that only its users compile
/// it.
template <class Context = asio::io_context>
class timer_thread {
 public:
  static typename Context::executor_type get_executor() {
    auto& self = per_process<timer_thread>();
    self.start_if_needed();
    return self.context_.get_executor();
  }

  /// Keeps `expected` until the user's handler has run. `call` only cancels the timer, whose handler runs it.
  template <class Call>
  static void complete(expected_completion expected, Call call) {
    const auto executor = get_executor();
    asio::post(executor, [executor, expected = std::move(expected), call = std::move(call)]() mutable {
      // Other completions may run first, but nothing comes between this, the timer's handler and the last.
      asio::post(executor, [expected] { begin_callback(expected); });
      begin_callback(expected);  // If the timer has fired, the next call runs the user's handler itself.
      try {
        call();
      } catch (...) {
        log_uncaught_completion(std::current_exception());
      }
      asio::post(executor, [last = std::move(expected)] { end_callback(); });
    });
  }

  /// Holds the thread while it lives. Asio starts the timer before the operation, whose cancellation would be
  /// lost if it fired before the slot was filled.
  class pause {
   public:
    pause() {
      asio::post(get_executor(), [shared = state_] {
        std::unique_lock lock(shared->guard);
        shared->changed.wait(lock, [&] { return shared->over; });
      });
    }
    pause(const pause&) = delete;
    pause& operator=(const pause&) = delete;
    ~pause() { end(); }

    void end() noexcept {
      const std::lock_guard lock(state_->guard);
      state_->over = true;
      state_->changed.notify_one();
    }

   private:
    struct state {
      std::mutex guard;
      std::condition_variable changed;
      bool over = false;
    };
    std::shared_ptr<state> state_ = std::make_shared<state>();
  };

 private:
  /// A thread cannot shed its starter's low priority, so the first caller that has none starts a successor.
  void start_if_needed() {
    const std::lock_guard lock(guard_);
    if (started_ != 0 && (!lowered_ || has_lowered_priority())) return;
    start_process_timer(task([this, number = started_.load()] { run(number); }, std::source_location()));
    lowered_ = has_lowered_priority();
    if (started_++ != 0) asio::post(context_, [] {});
  }

  void run(unsigned number) noexcept {
    std::unique_lock lock(guard_);
    changed_.wait(lock, [&] { return ended_ == number; });
    lock.unlock();
    while (started_ == number + 1) {
      try {
        context_.run_one();
      } catch (...) {
        log_uncaught_completion(std::current_exception());
      }
    }
    lock.lock();
    ++ended_;
    changed_.notify_all();
  }

  Context context_{1};
  asio::executor_work_guard<typename Context::executor_type> work_{context_.get_executor()};
  std::mutex guard_;  // Guards all below, but for reading started_.
  std::condition_variable changed_;
  std::atomic<unsigned> started_{0};
  unsigned ended_ = 0;
  bool lowered_ = false;
};

}  // namespace millrace::detail
