#pragma once

// Carries an outcome from the core to an Asio completion handler.

#include <millrace/detail/asio/timer_thread.hpp>
#include <millrace/detail/completion_guard.hpp>
#include <millrace/detail/core_api.hpp>
#include <millrace/detail/recycler.hpp>
#include <millrace/detail/result_record.hpp>
#include <millrace/future.hpp>

#include <boost/asio/any_io_executor.hpp>
#include <boost/asio/as_tuple.hpp>
#include <boost/asio/associated_allocator.hpp>
#include <boost/asio/associated_cancellation_slot.hpp>
#include <boost/asio/associated_executor.hpp>
#include <boost/asio/async_result.hpp>
#include <boost/asio/bind_cancellation_slot.hpp>
#include <boost/asio/cancellation_type.hpp>
#include <boost/asio/deferred.hpp>
#include <boost/asio/dispatch.hpp>
#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/prefer.hpp>
#include <boost/asio/require.hpp>
#include <boost/asio/system_executor.hpp>
#include <boost/asio/use_future.hpp>
#include <boost/version.hpp>
#include <concepts>
#include <exception>
#include <memory>
#include <optional>
#include <source_location>
#include <type_traits>
#include <typeinfo>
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

/// An operation that is given no token starts when it is awaited.
using default_token = asio::deferred_t;

/// What a handler gets for a `T`, which a failure must be able to leave empty.
template <class T>
using delivered_t = std::conditional_t<std::is_default_constructible_v<T>, T, std::optional<T>>;

template <class T>
struct result_signature_of : std::type_identity<void(std::exception_ptr, delivered_t<T>)> {};
template <>
struct result_signature_of<void> : std::type_identity<void(std::exception_ptr)> {};

template <class T>
using result_signature = typename result_signature_of<T>::type;

/// A function that calls `Invoke` with a handler, and shows Asio that handler's allocator. If it has none
/// this lends cells, since Asio recycles nothing that one thread allocates and another frees.
template <class Handler, class Invoke>
struct bound_completion {
  using own_allocator = asio::associated_allocator_t<Handler>;
  static constexpr bool lends_cells = std::is_same_v<own_allocator, std::allocator<void>>;
  using allocator_type = std::conditional_t<lends_cells, cell_allocator<void>, own_allocator>;

  [[nodiscard]] allocator_type get_allocator() const noexcept {
    if constexpr (lends_cells) {
      return {};
    } else {
      return asio::get_associated_allocator(handler);
    }
  }
  void operator()() { invoke(handler); }

  Handler handler;
  Invoke invoke;
};

using busy_io_executor = std::decay_t<decltype(asio::prefer(std::declval<asio::io_context::executor_type>(),
                                                            asio::execution::outstanding_work_t::tracked))>;

/// The executor of a handler that has none. The system executor would end the program if the handler threw.
struct no_executor {
  template <std::invocable F>
  void execute(F function) const {
    function();
  }
  bool operator==(const no_executor&) const noexcept = default;
};

/// Whether posting to an `Executor` would start Asio's system threads, or run the function inline.
template <class Executor>
inline constexpr bool has_no_queue =
    std::is_same_v<Executor, asio::system_executor> ||
    (asio::execution::is_executor<Executor>::value &&
     !asio::can_require<Executor, asio::execution::blocking_t::never_t>::value);
template <class T, class Blocking>
inline constexpr bool has_no_queue<asio::detail::promise_executor<T, Blocking>> = true;

/// Whether a handler only fulfils the promise of `use_future`. Any thread may do that at once, and must: the
/// completion thread may be the one that waits for the future.
template <class Handler>
inline constexpr bool only_sets_promise = false;
template <class Signature, class Allocator>
inline constexpr bool only_sets_promise<asio::detail::promise_handler<Signature, Allocator>> = true;
template <class Handler>
inline constexpr bool only_sets_promise<asio::detail::as_tuple_handler<Handler>> = only_sets_promise<Handler>;

/// A handler that has yet to be called. Keeps its executor busy meanwhile.
template <class Handler>
class pending_handler {
 public:
  /// `home` may be null if complete() will name the sender.
  pending_handler(Handler handler, pool_core* home)
      : work_(in_use_.find_pool(
            [&] { return keep_busy(asio::get_associated_executor(handler, no_executor())); })),
        handler_(std::move(handler)) {
    if (has_no_queue<executor> && home != nullptr) home_ = weak_reference(*home);
  }

  /// Has `invoke(handler)` called on the handler's executor. Without one, that is this thread if
  /// `may_run_here` and the pool's completion thread if not.
  template <class Invoke>
  void complete(bool may_run_here, const task_owner* sender, Invoke invoke) {
    auto work = std::move(work_);
    bound_completion<Handler, Invoke> function{std::move(handler_), std::move(invoke)};
    if constexpr (has_no_queue<executor>) {
      auto call = [work = std::move(work), function = std::move(function)]() mutable {
        if constexpr (std::is_same_v<executor, no_executor> ||
                      std::is_same_v<executor, asio::system_executor>) {
          static_cast<void>(work);
          function();
        } else {
          asio::dispatch(work, std::move(function));
        }
      };
      if constexpr (has_timer<Handler>) {
        timer_thread<>::complete(expect_completion(home_, sender), std::move(call));
      } else if (may_run_here || only_sets_promise<Handler>) {
        call();
      } else {
        post_completion(home_, sender, task(std::move(call), std::source_location()));
      }
    } else {
      in_use_.begin();
#ifndef BOOST_ASIO_NO_TYPEID
      // `any_io_executor` would wrap the function on the heap, and hide its allocator.
      if constexpr (has_properties && std::is_same_v<executor, asio::any_io_executor>) {
        if (work.target_type() == typeid(busy_io_executor)) {
          return send(*work.template target<busy_io_executor>(), may_run_here, std::move(function));
        }
      }
#endif
      send(executor_of(work), may_run_here, std::move(function));
    }
  }

 private:
  using executor = asio::associated_executor_t<Handler, no_executor>;
  static constexpr bool has_properties = asio::execution::is_executor<executor>::value;

  template <class Target, class Function>
  static void send(const Target& target, bool may_run_here, Function function) {
    if (may_run_here) {
      asio::dispatch(target, std::move(function));
    } else {
      asio::post(target, std::move(function));
    }
  }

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

  completion_guard in_use_;  // First, so that it outlasts what remains of the rest.
  decltype(keep_busy(std::declval<const executor&>())) work_;
  Handler handler_;
  std::weak_ptr<pool_core> home_;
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

  result_ptr<T> record;
};

/// Waits for a record on a handler's behalf, and deletes itself.
template <class T, class Handler>
class result_listener final : public record_listener, public recycled {
 public:
  result_listener(result_ptr<T> record, Handler handler, pool_core* home)
      : record_(std::move(record)), handler_(std::move(handler), home) {}

  void on_ready(bool on_worker) override {
    const std::unique_ptr<result_listener> self(this);
    handler_.complete(on_worker, sender(), hand_over<T>{std::move(record_)});
  }

 private:
  result_ptr<T> record_;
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

/// The handler of a `co_await` in a task has that task's executor, and its cancellation slot.
template <class Handler>
await_role role_of(const Handler& handler) noexcept {
  const bool resumes = std::same_as<asio::associated_executor_t<Handler>, asio::any_io_executor> &&
                       asio::get_associated_cancellation_slot(handler).is_connected();
  return resumes ? await_role::required : await_role::callback;
}

/// `home` is for a task that never enters a pool's care.
template <class T, class Handler>
void complete_when_ready(result_ptr<T> record, Handler handler, pool_core* home = nullptr) {
  forward_cancellation(handler, [record] { record->cancel(); });
  task_record& state = *record;
  note_awaited(state, role_of(handler));
  auto* listener = new result_listener<T, Handler>(std::move(record), std::move(handler), home);
  if (!state.listen(*listener)) listener->on_ready(false);
}

template <class T, class Handler>
void complete_when_ready(const task& work, Handler handler, pool_core* home = nullptr) {
  task_record& record = *task_access::record(work);
  record.has_future = true;
  complete_when_ready<T>(result_ptr<T>(static_cast<result_record<T>*>(&record)), std::move(handler), home);
}

/// Completes a `void(error_code)` handler.
template <class Handler>
class handler_callback final : public completion_callback {
 public:
  handler_callback(Handler handler, pool_core& pool) : handler_(std::in_place, std::move(handler), &pool) {}

  void deliver(error_code outcome) override {
    // NOLINTNEXTLINE(bugprone-unchecked-optional-access): a completion_callback is delivered once.
    pending_handler<Handler> pending = std::move(*handler_);
    handler_.reset();
    pending.complete(false, nullptr, [outcome](Handler& handler) { std::move(handler)(outcome); });
  }

 private:
  std::optional<pending_handler<Handler>> handler_;
};

/// An initiation that `asio::cancel_after` accepts, which asks it for the executor of its timer.
template <class Start, class Context = asio::io_context>
class initiation {
 public:
  using executor_type = typename Context::executor_type;

  explicit initiation(Start start) : start_(std::move(start)) {}

  [[nodiscard]] executor_type get_executor() const noexcept {
    if (!starting_) starting_ = std::make_shared<pause>();
    return timer_thread<Context>::get_executor();
  }

  template <class Handler, class... Args>
  void operator()(Handler&& handler, Args&&... args) const {
    if constexpr (has_timer<std::decay_t<Handler>>) {
      // The start may call a slow factory or policy, for which the process's other timers must not wait.
      const auto held = std::make_shared<held_cancellation>();
      if (auto slot = asio::get_associated_cancellation_slot(handler); slot.is_connected()) {
        slot.assign([held](asio::cancellation_type type) { std::shared_ptr(held)->request(type); });
      }
      end_pause();
      start_(asio::bind_cancellation_slot(held->slot(), std::forward<Handler>(handler)),
             std::forward<Args>(args)...);
      held->operation_started();
    } else {
      const std::shared_ptr<pause> starting = std::move(starting_);
      start_(std::forward<Handler>(handler), std::forward<Args>(args)...);
      if (starting) starting->end();
    }
  }

 private:
  using pause = typename timer_thread<Context>::pause;

  void end_pause() const noexcept {
    if (const auto starting = std::move(starting_)) starting->end();  // A copy of this may share it.
  }

  Start start_;
  mutable std::shared_ptr<pause> starting_;
};

template <class Signature, class Token, class Start, class... Args>
auto initiate(Token&& token, Start start, Args&&... args) {
  return asio::async_initiate<Token, Signature>(initiation<Start>(std::move(start)), token,
                                                std::forward<Args>(args)...);
}

template <class T>
struct future_operation {
  template <class Token>
  static constexpr bool accepts = asio::completion_token_for<Token, result_signature<T>>;

  template <class Token>
  static auto start(result_ptr<T> record, Token&& token) {
    return detail::initiate<result_signature<T>>(
        std::forward<Token>(token),
        [](auto handler, result_ptr<T> state) {
          complete_when_ready<T>(std::move(state), std::move(handler));
        },
        std::move(record));
  }
};

}  // namespace millrace::detail
