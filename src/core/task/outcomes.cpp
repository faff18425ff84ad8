#include "core/task/outcomes.hpp"

#include "base/wording.hpp"

#include <millrace/detail/core_api.hpp>

#include <boost/system/system_error.hpp>

#include <cerrno>
#include <future>
#include <memory>
#include <stdexcept>
#include <string>
#include <utility>

namespace millrace {
namespace {

// The values in `asio::error`, whose header the core does not include.
#if defined(_WIN32) || defined(__CYGWIN__)
constexpr int asio_operation_aborted = 995;  // ERROR_OPERATION_ABORTED
constexpr int asio_timed_out = 10060;        // WSAETIMEDOUT
#else
constexpr int asio_operation_aborted = ECANCELED;
constexpr int asio_timed_out = ETIMEDOUT;
#endif

// NOLINTNEXTLINE(cppcoreguidelines-virtual-class-destructor): as every Boost.System category.
class pool_category final : public boost::system::error_category {
 public:
  // The identifier makes copies in different shared libraries compare equal.
  constexpr pool_category() noexcept : error_category(0x6D69'6C6C'7261'6365) {}

  [[nodiscard]] const char* name() const noexcept override { return "millrace"; }

  using error_category::message;
  [[nodiscard]] std::string message(int code) const override {
    switch (static_cast<errc>(code)) {
      case errc::saturated:
        return "saturated: there is no room";
      case errc::shut_down:
        return "the pool is shut down";
      case errc::no_thread:
        return "no thread could be started";
      case errc::evicted:
        return "evicted to make room for a newer task";
      case errc::expired:
        return "expired while waiting";
      case errc::would_deadlock:
        return "a thread of the pool would deadlock waiting for it";
    }
    return "unknown error";
  }
};

/// A `system_error` whose what() omits the code's own message, which for a timeout speaks of a connection.
class worded_error final : public boost::system::system_error {
 public:
  worded_error(boost::system::error_code code, std::string text)
      : system_error(code), text_(std::make_shared<const std::string>(std::move(text))) {}

  [[nodiscard]] const char* what() const noexcept override { return text_->c_str(); }

 private:
  std::shared_ptr<const std::string> text_;  // Shared, so that a copy cannot throw.
};

std::exception_ptr timeout_error(const detail::pool_description& pool, const std::string& cause) {
  return std::make_exception_ptr(worded_error(detail::code_of(detail::drop_reason::timed_out),
                                              (pool ? *pool : "millrace") + ": " + cause));
}

}  // namespace

const boost::system::error_category& error_category() noexcept {
  static const pool_category category;
  return category;
}

namespace detail {

boost::system::error_code code_of(drop_reason reason) noexcept {
  switch (reason) {
    case drop_reason::none:
      return {};
    case drop_reason::saturated:
      return errc::saturated;
    case drop_reason::shut_down:
      return errc::shut_down;
    case drop_reason::no_thread:
      return errc::no_thread;
    case drop_reason::evicted:
      return errc::evicted;
    case drop_reason::expired:
      return errc::expired;
    case drop_reason::cancelled:
      return {asio_operation_aborted, boost::system::system_category()};
    case drop_reason::timed_out:
      return {asio_timed_out, boost::system::system_category()};
  }
  return {};
}

std::exception_ptr error_of(drop_reason reason, const pool_description& pool) noexcept {
  return error_of(code_of(reason), pool);
}

std::exception_ptr error_of(boost::system::error_code code, const pool_description& pool) noexcept {
  try {
    if (code == code_of(drop_reason::timed_out)) return timeout_error(pool, "timed out");
    const char* context = pool ? pool->c_str() : "millrace";
    if (code.category() == error_category())
      return std::make_exception_ptr(rejected_execution(code, context));
    return std::make_exception_ptr(boost::system::system_error(code, context));
  } catch (...) {
    return std::current_exception();
  }
}

std::exception_ptr error_of_timeout(const pool_description& pool, const task_options& options,
                                    std::source_location origin) noexcept {
  try {
    return timeout_error(pool, timeout_text(options, origin));
  } catch (...) {
    return std::current_exception();
  }
}

std::exception_ptr deadlock_error(std::string_view text) noexcept {
  try {
    return std::make_exception_ptr(worded_error(errc::would_deadlock, std::string(text)));
  } catch (...) {
    return std::current_exception();
  }
}

bool is_aborted(const std::exception_ptr& error) noexcept {
  try {
    if (error) std::rethrow_exception(error);
    return false;
  } catch (const boost::system::system_error& thrown) {
    return thrown.code() == code_of(drop_reason::cancelled);
  } catch (...) {
    return false;
  }
}

bool is_cancellation(const std::exception_ptr& error) noexcept {
  try {
    if (error) std::rethrow_exception(error);
    return false;
  } catch (const worded_error& thrown) {
    return thrown.code() == code_of(drop_reason::timed_out);
  } catch (...) {
    return is_aborted(error);
  }
}

std::exception_ptr aborted_error() noexcept { return error_of(drop_reason::cancelled, nullptr); }

void throw_empty_function() { throw std::invalid_argument("millrace: the function is empty"); }

void throw_no_state() { throw std::future_error(std::future_errc::no_state); }

}  // namespace detail
}  // namespace millrace
