#pragma once

#include <millrace/detail/callable.hpp>

#include <memory>
#include <utility>

namespace millrace::detail {

/// Lends a function to the compiled library, for one call.
class inline_call {
 public:
  template <class F>
  inline_call(std::in_place_t /*tag*/, F& function) noexcept
      : call_([](void* lent) { static_cast<void>(detail::call(*static_cast<F*>(lent))); }),
        function_(static_cast<void*>(std::addressof(function))) {}

  void operator()() const { call_(function_); }

 private:
  void (*call_)(void*);
  void* function_;
};

}  // namespace millrace::detail
