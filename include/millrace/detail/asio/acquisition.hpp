#pragma once

// Joins an Asio completion handler to a limiter.

#include <millrace/detail/asio/completion.hpp>
#include <millrace/detail/asio/timer_thread.hpp>
#include <millrace/detail/limiter_waiter.hpp>

#include <boost/asio/associated_executor.hpp>
#include <boost/asio/execution/context.hpp>
#include <boost/asio/execution_context.hpp>
#include <boost/asio/query.hpp>
#include <boost/asio/steady_timer.hpp>
#include <chrono>
#include <concepts>
#include <cstddef>
#include <memory>
#include <optional>
#include <stdexcept>
#include <utility>

namespace millrace::detail {

/// Destroys a context's waiting handlers with that context, as Asio does those of its own operations.
class waiter_service final : public asio::execution_context::service {
 public:
  static inline asio::execution_context::id id;

  explicit waiter_service(asio::execution_context& owner) : service(owner) {}

  /// Null if the executor does not name a context.
  template <class Executor>
  static std::shared_ptr<waiter_home> home_of(const Executor& executor) {
    if constexpr (requires { home_in(asio::query(executor, asio::execution::context)); }) {
      return home_in(asio::query(executor, asio::execution::context));
    } else if constexpr (requires { home_in(executor.context()); }) {
      return home_in(executor.context());
    } else {
      return nullptr;
    }
  }

  /// Asking the system executor for its context would start Asio's system threads.
  template <class Executor>
    requires has_no_queue<Executor>
  static std::shared_ptr<waiter_home> home_of(const Executor& /*executor*/) {
    return nullptr;
  }

 private:
  static std::shared_ptr<waiter_home> home_in(asio::execution_context& owner) {
    return asio::use_service<waiter_service>(owner).home_;
  }

  void shutdown() override { close_waiter_home(*home_); }

  std::shared_ptr<waiter_home> home_ = make_waiter_home();
};

template <class Handler>
void send_answer(pending_handler<Handler> pending, limiter_answer answer) {
  pending.complete(false, nullptr, [sent = std::move(answer)](Handler& handler) mutable {
    std::move(handler)(sent.error, std::move(sent.granted));
  });
}

template <class Handler>
class handler_waiter final : public limiter_waiter {
 public:
  handler_waiter(std::shared_ptr<limiter_state> owner, std::size_t amount) noexcept
      : limiter_waiter(std::move(owner), amount) {}

  static void wait(Handler handler, std::shared_ptr<limiter_state> owner, std::size_t amount,
                   std::chrono::nanoseconds max_wait) {
    auto home = waiter_service::home_of(asio::get_associated_executor(handler, no_executor()));
    const auto self = std::make_shared<handler_waiter>(std::move(owner), amount);
    const std::weak_ptr<limiter_waiter> weak = self;
    // All this comes before start(), after which the handler may run at any time.
    forward_cancellation(handler, [weak] {
      if (const auto live = weak.lock()) live->cancel();
    });
    if (role_of(handler) != await_role::callback) note_awaited(weak);
    self->handler_.emplace(std::move(handler), nullptr);
    if (max_wait != std::chrono::nanoseconds::max()) self->expire_after(max_wait, weak);
    start(self, std::move(home));
  }

 private:
  using clock = std::chrono::steady_clock;

  void expire_after(std::chrono::nanoseconds max_wait, const std::weak_ptr<limiter_waiter>& self) {
    try {
      expiry_.emplace(timer_thread<>::get_executor(), max_wait).async_wait([self](error_code) {
        if (const auto live = self.lock()) live->expire();
      });
    } catch (const std::runtime_error&) {  // No thread, or no descriptor for its reactor.
      fail_without_timer();
    }
  }

  void deliver(limiter_answer answer) override {
    pending_handler<Handler> pending = std::move(*handler_);
    handler_.reset();
    send_answer(std::move(pending), std::move(answer));
  }

  void abandon() noexcept override { handler_.reset(); }

  std::optional<pending_handler<Handler>> handler_;
  /// On the timer thread, so that it fires while the handler's own threads are stuck. Only its destruction
  /// cancels it.
  std::optional<asio::basic_waitable_timer<clock, asio::wait_traits<clock>, asio::io_context::executor_type>>
      expiry_;
};

template <class Handler>
void start_acquisition(Handler handler, std::shared_ptr<limiter_state> owner, std::size_t amount,
                       std::chrono::nanoseconds max_wait) {
  if (auto answer = answer_at_once(*owner, amount, max_wait.count() > 0)) {
    send_answer(pending_handler<Handler>(std::move(handler), nullptr), std::move(*answer));
  } else {
    handler_waiter<Handler>::wait(std::move(handler), std::move(owner), amount, max_wait);
  }
}

}  // namespace millrace::detail
