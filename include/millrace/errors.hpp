#pragma once

#include <millrace/detail/visible_types.hpp>

#include <boost/system/error_code.hpp>
#include <boost/system/system_error.hpp>
#include <type_traits>

namespace millrace {

/// Why a task never ran, or a `limiter` gave no permit.
enum class errc {
  saturated = 1,  ///< No room in the queue and no worker to add, or no room in a limiter.
  shut_down,      ///< The pool was shut down.
  no_thread,      ///< No worker exists and none could be started.
  evicted,        ///< `rejection::discard_oldest()` gave its place to a newer task.
  expired,        ///< It waited past its `max_wait`, or was shed.
  would_deadlock  ///< A wait could never end.
};

/// The category of every `errc`. Thread-safe.
const boost::system::error_category& error_category() noexcept;

/// Lets an `errc` convert to an `error_code`, and be compared with one. Thread-safe.
inline boost::system::error_code make_error_code(errc code) noexcept {
  return {static_cast<int>(code), error_category()};
}

/// The task never ran. `code()` is an `errc`; `what()` names the pool, its sizes and the cause. Reading it is
/// thread-safe.
class rejected_execution : public boost::system::system_error {
 public:
  using system_error::system_error;
};

}  // namespace millrace

template <>
struct boost::system::is_error_code_enum<millrace::errc> : std::true_type {};
