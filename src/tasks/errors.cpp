#include "tasks/outcomes.hpp"

#include <millrace/detail/core_api.hpp>
#include <millrace/errors.hpp>
#include <millrace/future.hpp>

#include <cerrno>
#include <future>
#include <stdexcept>
#include <string>

namespace millrace {
namespace {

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
        return "saturated: there is no room for the task";
      case errc::shut_down:
        return "the pool is shut down";
      case errc::no_thread:
        return "no thread could be started";
      case errc::evicted:
        return "evicted to make room for a newer task";
      case errc::expired:
        return "expired while waiting to run";
      case errc::would_deadlock:
        return "a thread of the pool would deadlock waiting for it";
    }
    return "unknown error";
  }
};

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
    // The values of asio::error::operation_aborted and asio::error::timed_out.
    case drop_reason::cancelled:
      return {ECANCELED, boost::system::system_category()};
    case drop_reason::timed_out:
      return {ETIMEDOUT, boost::system::system_category()};
  }
  return {};
}

std::exception_ptr error_of(drop_reason reason, const pool_description& pool) noexcept {
  return error_of(code_of(reason), pool);
}

std::exception_ptr error_of(boost::system::error_code code, const pool_description& pool) noexcept {
  try {
    const char* context = pool ? pool->c_str() : "millrace";
    if (code.category() == error_category())
      return std::make_exception_ptr(rejected_execution(code, context));
    return std::make_exception_ptr(boost::system::system_error(code, context));
  } catch (...) {
    return std::current_exception();
  }
}

std::exception_ptr aborted_error() noexcept { return error_of(drop_reason::cancelled, nullptr); }

void throw_empty_function() { throw std::invalid_argument("millrace: the function is empty"); }

void throw_no_state() { throw std::future_error(std::future_errc::no_state); }

}  // namespace detail
}  // namespace millrace
