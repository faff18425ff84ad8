#pragma once

// Carries an outcome from the core to an Asio completion handler.

#include <millrace/detail/core_api.hpp>
#include <millrace/detail/recycler.hpp>
#include <millrace/detail/result_record.hpp>
#include <millrace/future.hpp>

#include <boost/asio/associated_allocator.hpp>
#include <boost/asio/associated_cancellation_slot.hpp>
#include <boost/asio/associated_executor.hpp>
#include <boost/asio/async_result.hpp>
#include <boost/asio/cancellation_type.hpp>
#include <boost/asio/dispatch.hpp>
#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/prefer.hpp>
#include <boost/asio/require.hpp>
#include <boost/asio/system_executor.hpp>
#include <boost/version.hpp>
#include <exception>
#include <memory>
#include <optional>
#include <type_traits>
#include <utility>

#if BOOST_VERSION / 100 == 1081
namespace boost::asio::detail {
// This Boost writes `*result` for `*result.ex_` where it resumes from void(exception_ptr, T).
template <class Result>
  requires std::is_same_v<decltype(Result::ex_), std::exception_ptr*> && requires { &Result::value_; }
std::exception_ptr& operator*(Result& result) noexcept {
  return *result.ex_;
}
}  // namespace boost::asio::detail
#endif

namespace millrace::detail {

namespace asio = boost::asio;

/// What a handler gets for a `T`, which a failure must be able to leave empty.
template <class T>
using delivered_t = std::conditional_t<std::is_default_constructible_v<T>, T, std::optional<T>>;

template <class T>
struct result_signature_of : std::type_identity<void(std::exception_ptr, delivered_t<T>)> {};
template <>
struct result_signature_of<void> : std::type_identity<void(std::exception_ptr)> {};

template <class T>
using result_signature = typename result_signature_of<T>::type;

/// A function that calls `Invoke` with a handler, and shows Asio that handler's allocator.
template <class Handler, class Invoke>
struct bound_completion {
  using allocator_type = asio::associated_allocator_t<Handler>;
  [[nodiscard]] allocator_type get_allocator() const noexcept {
    return asio::get_associated_allocator(handler);
  }
  void operator()() { invoke(handler); }

  Handler handler;
  Invoke invoke;
};

/// A handler that has yet to be called. Keeps its executor busy meanwhile.
template <class Handler>
class pending_handler {
 public:
  explicit pending_handler(Handler handler)
      : work_(keep_busy(asio::get_associated_executor(handler, asio::system_executor()))),
        handler_(std::move(handler)) {}

  /// Has `invoke(handler)` called on the handler's executor. Without one, that is this thread if
  /// `may_run_here` and Asio's system threads if not.
  template <class Invoke>
  void complete(bool may_run_here, Invoke invoke) {
    auto work = std::move(work_);
    bound_completion<Handler, Invoke> function{std::move(handler_), std::move(invoke)};
    if (may_run_here) {
      // The system executor would run it here too, but terminates the program if it throws.
      if constexpr (std::is_same_v<executor, asio::system_executor>) return function();
      asio::dispatch(executor_of(work), std::move(function));
    } else if constexpr (can_post) {
      asio::post(executor_of(work), std::move(function));
    } else {
      asio::post(asio::system_executor(), [work = std::move(work), function = std::move(function)]() mutable {
        asio::dispatch(work, std::move(function));
      });
    }
  }

 private:
  using executor = asio::associated_executor_t<Handler, asio::system_executor>;
  static constexpr bool has_properties = asio::execution::is_executor<executor>::value;
  // The executor of an `any_completion_handler` cannot promise not to run it inline.
  static constexpr bool can_post =
      !has_properties || asio::can_require<executor, asio::execution::blocking_t::never_t>::value;

  // Completing through the tracked copy is what lets a completion pass a bounded executor's admission.
  static auto keep_busy(const executor& target) {
    if constexpr (has_properties) {
      return asio::prefer(target, asio::execution::outstanding_work_t::tracked);
    } else {
      return asio::make_work_guard(target);
    }
  }

  template <class Work>
  static decltype(auto) executor_of(const Work& work) {
    if constexpr (has_properties) {
      return (work);
    } else {
      return work.get_executor();
    }
  }

  decltype(keep_busy(std::declval<const executor&>())) work_;
  Handler handler_;
};

/// Calls a handler with a record's outcome.
template <class T>
struct hand_over {
  template <class Handler>
  void operator()(Handler& handler) {
    std::exception_ptr error = record->take_error();
    if constexpr (std::is_void_v<T>) {
      std::move(handler)(std::move(error));
    } else {
      std::optional<delivered_t<T>> value;
      try {
        if (!error) value.emplace(record->take_value());
      } catch (...) {
        error = std::current_exception();
      }
      if (!value) value.emplace();
      std::move(handler)(std::move(error), std::move(*value));
    }
  }

  record_ptr<result_record<T>> record;
};

/// Waits for a record on a handler's behalf, and deletes itself.
template <class T, class Handler>
class result_listener final : public record_listener, public recycled {
 public:
  result_listener(record_ptr<result_record<T>> record, Handler handler)
      : record_(std::move(record)), handler_(std::move(handler)) {}

  void on_ready(bool on_worker) override {
    const std::unique_ptr<result_listener> self(this);
    handler_.complete(on_worker, hand_over<T>{std::move(record_)});
  }

 private:
  record_ptr<result_record<T>> record_;
  pending_handler<Handler> handler_;
};

/// Calls `cancel` when the handler's slot, if it has one, is signalled. The slot is never cleared, since the
/// completion may run on another thread than the signal; a late signal finds nothing to cancel.
template <class Handler, class Cancel>
void forward_cancellation(const Handler& handler, Cancel cancel) {
  auto slot = asio::get_associated_cancellation_slot(handler);
  if (!slot.is_connected()) return;
  slot.assign([cancel = std::move(cancel)](asio::cancellation_type type) {
    const Cancel local = cancel;  // The completion may replace this slot before the call returns.
    if (type != asio::cancellation_type::none) local();
  });
}

template <class T, class Handler>
void complete_when_ready(record_ptr<result_record<T>> record, Handler handler) {
  forward_cancellation(handler, [record] { record->cancel(); });
  task_record& state = *record;
  auto* listener = new result_listener<T, Handler>(std::move(record), std::move(handler));
  if (!state.listen(*listener)) listener->on_ready(false);
}

template <class T, class Handler>
void complete_when_ready(const task& work, Handler handler) {
  task_record& record = *task_access::record(work);
  record.has_future = true;
  complete_when_ready<T>(record_ptr(static_cast<result_record<T>&>(record)), std::move(handler));
}

/// Completes a `void(error_code)` handler.
template <class Handler>
class handler_notice final : public notice {
 public:
  explicit handler_notice(Handler handler) : handler_(std::in_place, std::move(handler)) {}

  void deliver(error_code outcome) override {
    // NOLINTNEXTLINE(bugprone-unchecked-optional-access): a notice is delivered once.
    pending_handler<Handler> pending = std::move(*handler_);
    handler_.reset();
    pending.complete(false, [outcome](Handler& handler) { std::move(handler)(outcome); });
  }

 private:
  std::optional<pending_handler<Handler>> handler_;
};

/// An initiation that `asio::cancel_after` accepts. Its timer goes on the system executor, so that it does
/// not wait behind the pool's backlog.
template <class Start>
struct initiation : Start {
  using executor_type = asio::system_executor;
  static executor_type get_executor() noexcept { return {}; }
};

template <class Signature, class Token, class Start, class... Args>
auto initiate(Token&& token, Start start, Args&&... args) {
  return asio::async_initiate<Token, Signature>(initiation<Start>{std::move(start)}, token,
                                                std::forward<Args>(args)...);
}

template <class T>
struct future_operation {
  template <class Token>
  static constexpr bool accepts = asio::completion_token_for<Token, result_signature<T>>;

  template <class Token>
  static auto start(record_ptr<result_record<T>> record, Token&& token) {
    return detail::initiate<result_signature<T>>(
        std::forward<Token>(token),
        [](auto handler, record_ptr<result_record<T>> state) {
          complete_when_ready<T>(std::move(state), std::move(handler));
        },
        std::move(record));
  }
};

}  // namespace millrace::detail
