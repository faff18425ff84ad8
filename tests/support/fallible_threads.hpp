#pragma once

#include <millrace/task.hpp>
#include <millrace/threads.hpp>

#include <atomic>
#include <cstddef>
#include <string>
#include <system_error>
#include <thread>
#include <utility>

namespace millrace::test {

/// Starts threads, or fails to when told. Declare it before the pool.
class fallible_threads {
 public:
  /// The value for `pool_options::threads`.
  [[nodiscard]] thread_factory factory() {
    return [this](const std::string& /*name*/, task body) {
      if (failing_) {
        ++failures_;
        throw std::system_error(std::make_error_code(std::errc::resource_unavailable_try_again),
                                "no threads");
      }
      ++started_;
      return std::thread(std::move(body));
    };
  }

  void fail() { failing_ = true; }
  void recover() { failing_ = false; }

  [[nodiscard]] std::size_t started() const { return started_; }
  [[nodiscard]] std::size_t failures() const { return failures_; }

 private:
  std::atomic<bool> failing_{false};
  std::atomic<std::size_t> started_{0};
  std::atomic<std::size_t> failures_{0};
};

}  // namespace millrace::test
