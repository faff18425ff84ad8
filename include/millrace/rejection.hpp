#pragma once

#include <millrace/duration.hpp>
#include <millrace/task.hpp>

#include <boost/system/error_code.hpp>
#include <chrono>
#include <concepts>
#include <functional>
#include <memory>
#include <string_view>
#include <utility>

namespace millrace {

/// Which function of namespace `rejection` made a policy.
enum class rejection_kind {
  abort,           ///< Reports an error to the submitter.
  caller_runs,     ///< Runs the task on the submitting thread.
  discard,         ///< Drops the new task.
  discard_oldest,  ///< Drops the task that has waited longest.
  wait,            ///< Waits for room.
  custom           ///< Hands the task to a function of the user's.
};

/// The enumerator's name, in static storage. Thread-safe.
std::string_view to_string(rejection_kind kind) noexcept;

/// What a pool does with a task that it cannot admit. Made by the functions of `rejection`. The default is
/// `rejection::abort()`. Thread-safe, but for assignment.
class rejection_policy {
 public:
  /// Gets a refused task and the reason, on the submitting thread, and so perhaps on several at once.
  using handler = std::function<void(task, boost::system::error_code)>;

  rejection_policy() noexcept = default;
  /// Prefer the functions of `rejection`. A pool does not accept `custom` with a null `function`.
  explicit rejection_policy(rejection_kind kind,
                            std::chrono::nanoseconds timeout = std::chrono::nanoseconds::max(),
                            std::shared_ptr<const handler> function = nullptr) noexcept
      : kind_(kind), timeout_(timeout), function_(std::move(function)) {}

  /// Tells policies apart, as when reading `pool_config::on_full`.
  [[nodiscard]] rejection_kind kind() const noexcept { return kind_; }
  /// How long `wait` waits, in real time. `nanoseconds::max()` means no limit.
  [[nodiscard]] std::chrono::nanoseconds timeout() const noexcept { return timeout_; }
  /// What `custom` calls, or null.
  [[nodiscard]] const handler* function() const noexcept { return function_.get(); }

  /// Custom policies are equal only if they are copies of one policy.
  bool operator==(const rejection_policy&) const = default;

 private:
  rejection_kind kind_ = rejection_kind::abort;
  std::chrono::nanoseconds timeout_ = std::chrono::nanoseconds::max();
  std::shared_ptr<const handler> function_;  // Shared, so that copying a policy runs no user code.
};

/// The policies for `pool_options::on_full`. These functions are thread-safe.
namespace rejection {

/// Throws `rejected_execution`, or completes the token with it.
inline rejection_policy abort() noexcept { return rejection_policy(rejection_kind::abort); }

/// Runs the task in the submitting thread. `submit(f, token)` waits for room instead.
inline rejection_policy caller_runs() noexcept { return rejection_policy(rejection_kind::caller_runs); }

/// Drops the task. Its future or token gets the error.
inline rejection_policy discard() noexcept { return rejection_policy(rejection_kind::discard); }

/// Drops the task that has waited longest, with `errc::evicted`, and gives its place to the new one.
inline rejection_policy discard_oldest() noexcept { return rejection_policy(rejection_kind::discard_oldest); }

/// Blocks until there is room; `submit(f, token)` suspends instead. A worker of the pool runs the task
/// itself.
inline rejection_policy wait() noexcept { return rejection_policy(rejection_kind::wait); }

/// As `wait()`, giving up with `errc::saturated` after `timeout` of real time.
inline rejection_policy wait(any_duration timeout) {
  return rejection_policy(rejection_kind::wait, timeout.checked("timeout"));
}

/// Calls `function(task, error_code)` in the submitting thread, perhaps in several at once. It owns the task.
/// An empty `function` throws `std::invalid_argument`.
template <std::invocable<task, boost::system::error_code> F>
rejection_policy custom(F function) {
  detail::require_target(function);
  auto forward = [target = std::make_shared<F>(std::move(function))](
                     task work, boost::system::error_code why) { (*target)(std::move(work), why); };
  return rejection_policy(rejection_kind::custom, std::chrono::nanoseconds::max(),
                          std::make_shared<const rejection_policy::handler>(std::move(forward)));
}

}  // namespace rejection
}  // namespace millrace
