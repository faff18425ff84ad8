#pragma once

#include <chrono>
#include <optional>
#include <string>

namespace millrace {

/// What a submission may say about its task. Both deadlines count from submission; negative means now.
struct task_options {
  std::string name{};  ///< Shown to observers, in `dump()` and in watchdog reports.
  int priority = 0;    ///< For `queues::priority()`. Larger is more urgent; ties are first in, first out.

  /// A task still waiting after this fails with `errc::expired`.
  std::optional<std::chrono::nanoseconds> max_wait{};

  /// After this the result is `asio::error::timed_out`, even while the task runs. It gets a stop request and
  /// its value is dropped, so it must own what it uses.
  std::optional<std::chrono::nanoseconds> timeout{};
};

}  // namespace millrace
