#pragma once

#include <millrace/detail/result_record.hpp>
#include <millrace/detail/task_access.hpp>
#include <millrace/duration.hpp>

#include <cstddef>
#include <exception>
#include <utility>

namespace millrace {

template <class T>
class future;

namespace detail {

/// Defined by the Asio layer: include <millrace/millrace.hpp> to await a future.
template <class T>
struct future_operation;

[[noreturn]] void throw_no_state();
time_point real_deadline(any_duration timeout, const char* argument);

struct future_access {
  /// The future of a task from make_recorded_task<T>().
  template <class T>
  static future<T> of(task_record& record) noexcept {
    return future<T>(static_cast<result_record<T>&>(record));
  }

  template <class T>
  static result_record<T>& record(const future<T>& result) {
    return result.record();
  }
};

/// Called once, before the record is shared.
template <class T>
future<T> make_future(const task& work) noexcept {
  task_record& record = *task_access::record(work);
  record.has_future = true;
  return future_access::of<T>(record);
}

}  // namespace detail

/// The outcome of a task. Dropping it neither blocks nor cancels, and it may outlive the pool.
///
/// Thread-safe, except that only one thread may call `get()`, and none may use a future that is being moved.
/// Waiting on a future that is not `valid()` throws `std::future_error`.
template <class T>
class future {
 public:
  /// What the task returns, which may be `void`.
  using value_type = T;

  future() noexcept = default;
  future(future&&) noexcept = default;
  future& operator=(future&&) noexcept = default;
  ~future() = default;

  /// Waits as `wait()` does, then returns the value or throws the task's exception or the reason it never
  /// ran. A second call throws `std::future_error`.
  T get() {
    auto& state = record();
    state.wait();
    if (auto error = state.take_error()) std::rethrow_exception(std::move(error));
    return state.take_value();
  }

  /// Blocks until there is an outcome. A worker of the task's pool runs the task itself if it can. If the
  /// wait could never end, it cancels the task unless that has started, and throws a `system_error` with
  /// `errc::would_deadlock`. In a forked child, waiting for the parent's task throws `std::logic_error`.
  void wait() const { record().wait(); }

  /// Returns false if there is no outcome after `timeout` of real time. Never runs the task itself.
  bool wait_for(any_duration timeout) const {  // NOLINT(modernize-use-nodiscard)
    return record().wait_for(detail::real_deadline(timeout, "timeout"));
  }

  /// True once there is an outcome, be it a value or an error. Does not block.
  [[nodiscard]] bool ready() const noexcept { return record_ && record_->ready(); }

  /// False if default-constructed or moved from.
  [[nodiscard]] bool valid() const noexcept { return static_cast<bool>(record_); }

  /// True if this call kept the task from running: its captures are destroyed here, and the outcome is
  /// `asio::error::operation_aborted`. A running task gets a stop request and ends with what it returns.
  bool cancel() noexcept { return record_ && record_->cancel(); }

  /// True if the task was cancelled, timed out or was asked to stop before it ended, so that a value it
  /// returned may be partial. Final once ready, and still valid after `get()`.
  [[nodiscard]] bool stop_requested() const noexcept { return record_ && record_->stop_requested(); }

  /// Waits as an Asio operation, with the signature of `submit(f, token)`. Forwards cancellation.
  template <class CompletionToken, class Operation = detail::future_operation<T>>
    requires(Operation::template accepts<CompletionToken>)
  auto operator()(CompletionToken&& token) && {
    static_cast<void>(record());
    return detail::future_operation<T>::start(std::move(record_), std::forward<CompletionToken>(token));
  }

  /// Never called. It makes Asio accept `co_await` on a future: see awaited_future.hpp.
  template <template <class> class Frame, class Executor>
  std::nullptr_t operator()(Frame<Executor>* /*frame*/) const noexcept {
    return nullptr;
  }

 private:
  friend detail::future_access;

  explicit future(detail::result_record<T>& record) noexcept : record_(&record) {}

  [[nodiscard]] detail::result_record<T>& record() const {
    if (!record_) detail::throw_no_state();
    return *record_;
  }

  detail::result_ptr<T> record_;
};

}  // namespace millrace
