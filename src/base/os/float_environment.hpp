#pragma once

#include <cfenv>

namespace millrace::detail {

/// The rounding mode and the other floating-point settings of the thread that made it.
class float_environment {
 public:
  float_environment() noexcept { std::fegetenv(&settings_); }

  void apply() const noexcept { std::fesetenv(&settings_); }

 private:
  std::fenv_t settings_{};
};

}  // namespace millrace::detail
