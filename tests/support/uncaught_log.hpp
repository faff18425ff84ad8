#pragma once

#include "support/errors.hpp"
#include "support/journal.hpp"

#include <exception>
#include <functional>
#include <string>

namespace millrace::test {

/// The `what()` of each exception that reaches `on_uncaught`. Declare it before the pool.
class uncaught_log : public journal<std::string> {
 public:
  /// The value for `pool_options::on_uncaught`.
  [[nodiscard]] std::function<void(std::exception_ptr)> handler() {
    return [this](const std::exception_ptr& error) {
      add(message_thrown_by([&] { std::rethrow_exception(error); }));
    };
  }
};

}  // namespace millrace::test
