#pragma once

#include <concepts>
#include <utility>

namespace millrace::detail {

/// Calls a function when the scope ends, as `boost::scope::scope_exit` does from Boost 1.85 on.
template <std::invocable Function>
class scope_exit {
 public:
  explicit scope_exit(Function function) noexcept : function_(std::move(function)) {}
  scope_exit(const scope_exit&) = delete;
  scope_exit& operator=(const scope_exit&) = delete;
  ~scope_exit() { function_(); }

 private:
  Function function_;
};

}  // namespace millrace::detail
