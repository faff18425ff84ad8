#pragma once

#include <millrace/detail/limiter_base.hpp>
#include <millrace/detail/limiter_waiter.hpp>

#include <boost/system/error_code.hpp>
#include <cstddef>
#include <functional>
#include <memory>
#include <utility>

namespace millrace::test {

/// A whole limiter without Asio.
class test_limiter : public detail::limiter_base {
 public:
  using limiter_base::limiter_base;
  using limiter_base::state;
};

/// A waiter that keeps what it is told. It has no lock, so read it only once its delivery is over.
class limiter_request final : public detail::limiter_waiter {
 public:
  limiter_request(const test_limiter& owner, std::size_t amount) : limiter_waiter(owner.state(), amount) {}

  [[nodiscard]] bool failed_with(boost::system::error_code expected) const {
    return deliveries == 1 && error == expected && !granted;
  }

  std::function<void(limiter_request&)> on_delivery;
  int deliveries = 0, abandonments = 0;
  boost::system::error_code error;
  test_limiter::permit granted;

 private:
  void deliver(detail::limiter_answer told) override {
    ++deliveries;
    error = told.error;
    granted = std::move(told.granted);
    if (on_delivery) on_delivery(*this);
  }
  void abandon() noexcept override { ++abandonments; }
};

/// Starts a request.
inline std::shared_ptr<limiter_request> ask_for(const test_limiter& owner, std::size_t amount,
                                                std::function<void(limiter_request&)> on_delivery = {},
                                                std::shared_ptr<detail::waiter_home> home = {}) {
  auto made = std::make_shared<limiter_request>(owner, amount);
  made->on_delivery = std::move(on_delivery);
  limiter_request::start(made, std::move(home));
  return made;
}

}  // namespace millrace::test
