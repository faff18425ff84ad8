#pragma once

#include "support/eventually.hpp"

#include <millrace/future.hpp>

#include <boost/system/error_code.hpp>
#include <boost/system/system_error.hpp>
#include <cerrno>
#include <concepts>
#include <exception>
#include <stdexcept>
#include <string>

namespace millrace::test {

/// The values of `asio::error::operation_aborted` and `asio::error::timed_out`, without Asio's headers.
#ifdef _WIN32
inline boost::system::error_code operation_aborted() { return {995, boost::system::system_category()}; }
inline boost::system::error_code timed_out() { return {10060, boost::system::system_category()}; }
#else
inline boost::system::error_code operation_aborted() { return {ECANCELED, boost::system::system_category()}; }
inline boost::system::error_code timed_out() { return {ETIMEDOUT, boost::system::system_category()}; }
#endif

/// The code of the `system_error` that `action` throws, or success if it returns.
template <std::invocable Action>
boost::system::error_code error_thrown_by(Action action) {
  try {
    static_cast<void>(action());
  } catch (const boost::system::system_error& error) {
    return error.code();
  }
  return {};
}

/// The `what()` of the `Exception` that `action` throws, or nothing if it returns.
template <class Exception = std::exception, std::invocable Action>
std::string message_thrown_by(Action action) {
  try {
    static_cast<void>(action());
  } catch (const Exception& error) {
    return error.what();
  }
  return {};
}

/// The code that `error` holds, or success if it is null.
inline boost::system::error_code error_of(const std::exception_ptr& error) {
  if (!error) return {};
  return error_thrown_by([&] { std::rethrow_exception(error); });
}

/// Waits for `result` and takes its outcome: the error's code, or success.
template <class T>
boost::system::error_code error_of(future<T>& result) {
  if (!result.wait_for(patience)) throw std::runtime_error("the future never became ready");
  return error_thrown_by([&] { result.get(); });
}

template <class T>
boost::system::error_code error_of(future<T>&& result) {
  return error_of(result);
}

}  // namespace millrace::test
