#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <stop_token>
#include <string>

namespace millrace {

/// For `queue_capacity`, and the other bounds that can be lifted.
inline constexpr std::size_t unbounded = SIZE_MAX;

/// The most bytes that a key or a tenant may have. A longer one throws `std::invalid_argument`.
inline constexpr std::size_t key_length_limit = 1024;

/// What a submission may say about its task. Both lengths of time count from submission, or from when a
/// scheduled task is due; negative means now.
struct task_options {
  std::string name{};  ///< Shown to observers, in `dump()` and in watchdog reports.
  int priority = 0;    ///< For `queues::priority()`. Larger is more urgent; ties are first in, first out.

  /// A task still waiting after this fails with `errc::expired`.
  std::optional<std::chrono::nanoseconds> max_wait{};

  /// After this the result is `asio::error::timed_out`, even while the task runs. It gets a stop request and
  /// its value is dropped, so it must own what it uses.
  std::optional<std::chrono::nanoseconds> timeout{};
  /// A timeout given as a time on the pool's clock. The earlier of the two counts.
  std::optional<std::chrono::steady_clock::time_point> deadline{};

  std::stop_token stop{};  ///< A request cancels the task, as `future::cancel()` does.
  std::string key{};       ///< Tasks with the same one run one at a time, in order of admission.
  std::string tenant{};    ///< For `queues::fair()`, and for the groups that the task makes.
};  // detail/braced_options.hpp has a twin of each field.

}  // namespace millrace
