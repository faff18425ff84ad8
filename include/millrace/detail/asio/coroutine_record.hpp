#pragma once

#include <millrace/detail/asio/pool_strand.hpp>
#include <millrace/detail/core_api.hpp>
#include <millrace/detail/result_record.hpp>
#include <millrace/detail/stop_callback.hpp>
#include <millrace/with_task_locals.hpp>

#include <utility>  // Boost 1.81's awaitable.hpp needs it first.

#include <boost/asio/any_io_executor.hpp>
#include <boost/asio/awaitable.hpp>
#include <boost/asio/bind_cancellation_slot.hpp>
#include <boost/asio/cancellation_signal.hpp>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/multiple_exceptions.hpp>
#include <boost/asio/post.hpp>
#include <concepts>
#include <exception>
#include <memory>
#include <optional>
#include <stop_token>
#include <type_traits>

#ifdef BOOST_ASIO_HAS_CO_AWAIT

namespace millrace::detail {

/// Asio's `&&` and `||` throw `multiple_exceptions` when they are cancelled, since both operands then throw.
inline std::exception_ptr unwrap_cancellation(const std::exception_ptr& error) noexcept {
  try {
    std::rethrow_exception(error);
  } catch (const asio::multiple_exceptions& both) {
    std::exception_ptr first = unwrap_cancellation(both.first_exception());
    return is_aborted(first) ? first : error;
  } catch (...) {
    return error;
  }
}

/// Where one run of a coroutine task goes on.
struct coroutine_home {
  /// On a new strand of `pool`. See make_coroutine_strand(). A template, since the pool's class is not yet
  /// complete.
  template <class Executor = handler_executor>
  static coroutine_home in(pool_core& pool, const strand_ptr& shared) {
    strand_ptr strand = make_coroutine_strand(pool, shared);
    return {strand_access::make(Executor(tagged_pool(pool)), strand), std::move(strand)};
  }

  asio::any_io_executor executor;
  strand_ptr strand;
};

/// The function of a coroutine task that says itself where it runs.
template <class F>
concept has_own_home = requires(const F& function) {
  { function.make_coroutine_home() } -> std::same_as<coroutine_home>;
};

/// A task whose function returns an `asio::awaitable`.
template <class T, class F>
class coroutine_record final : public function_record<T, F> {
  using awaitable_type = returned_t<F>;
  static_assert(std::is_same_v<typename awaitable_type::executor_type, asio::any_io_executor>,
                "a coroutine task returns asio::awaitable<T>, with the default executor type");

 public:
  using strand_type = asio::strand<handler_executor>;

  template <class G>
  coroutine_record(std::in_place_t tag, G&& function)
      : function_record<T, F>(tag, std::forward<G>(function)) {
    try {
      make_coroutine_task(*this);
    } catch (...) {
      function_record<T, F>::destroy_function();
      throw;
    }
  }

  /// Its steps are handlers of `strand`, as well as of its own.
  void share(const strand_type& strand) noexcept { shared_.emplace(strand); }

  void invoke() override {
    if constexpr (has_own_home<F>) {
      const coroutine_home home = this->function().make_coroutine_home();
      asio::post(home.executor, begin_run(home.executor, home.strand, {}));
    } else if (shared_) {
      start_in(core_access::of(shared_->get_inner_executor()), strand_access::state_of(*shared_),
               enclosing_pool_stop_token());
    } else {
      pool_core* host = coroutine_host(*this);
      host != nullptr ? start_in(*host, nullptr, {}) : run_to_the_end();
    }
  }

 private:
  /// One run. Used only on `executor`.
  struct run_state {
    run_state(asio::any_io_executor target, awaitable_type made)
        : executor(std::move(target)), body(std::move(made)) {}

    asio::any_io_executor executor;
    std::optional<awaitable_type>
        body;  // Here until it starts, so that a run that never does destroys it in time.

    asio::cancellation_signal signal;
    std::exception_ptr error;
    bool returned = false;
  };

  /// Ends the task when the coroutine returns, or when it is destroyed while suspended.
  struct ending {
    ending(task_record& target, std::shared_ptr<run_state> state) : record(&target), run(std::move(state)) {}
    ending(ending&&) noexcept = default;
    ending& operator=(ending&&) = delete;
    ~ending() {
      if (record) end(aborted_error(), false);
    }

    void operator()(std::exception_ptr error) {
      end(run->error ? std::move(run->error) : std::move(error), true);
    }

    void end(std::exception_ptr error, bool on_worker) {
      const auto ended = std::move(record);
      run->body.reset();
      coroutine_ended(*ended, std::move(error), on_worker);
    }

    record_ptr record;
    std::shared_ptr<run_state> run;
  };

  /// The first handler of a run. Asio copies the executor many times as it spawns, which is cheap only inside
  /// the strand.
  struct first_step {
    void operator()() {
      run_state& run = *end.run;
      const locals_frame outside(local_values{});  // Or the spawn would make a branch of the task's values.
      asio::co_spawn(run.executor, std::move(coroutine),
                     asio::bind_cancellation_slot(run.signal.slot(), std::move(end)));
    }

    ending end;
    asio::awaitable<void> coroutine;
  };

  /// `pool_stop` is for a task that no pool answers for. A pool cancels its own tasks when it stops.
  first_step begin_run(asio::any_io_executor executor, const strand_ptr& strand, std::stop_token pool_stop) {
    auto run = std::allocate_shared<run_state>(cell_allocator<run_state>(), std::move(executor),
                                               this->call_function());
    auto coroutine = drive(run, std::move(pool_stop));
    coroutine_started(*this, strand);
    return {ending(*this, std::move(run)), std::move(coroutine)};
  }

  void start_in(pool_core& pool, const strand_ptr& shared, std::stop_token pool_stop) {
    coroutine_home home = coroutine_home::in(pool, shared);
    post_to_strand(
        *home.strand,
        make_strand_handler(begin_run(std::move(home.executor), home.strand, std::move(pool_stop))), true);
  }

  /// For a task that has left its pool, and that somebody calls.
  void run_to_the_end() {
    asio::io_context context(1);
    auto run = std::make_shared<run_state>(with_task_locals(context.get_executor()), this->call_function());
    asio::co_spawn(run->executor, drive(run, enclosing_pool_stop_token()),
                   asio::bind_cancellation_slot(run->signal.slot(), [run](std::exception_ptr error) {
                     if (error) run->error = std::move(error);
                   }));
    context.run();
    if (run->error) std::rethrow_exception(std::exchange(run->error, nullptr));
  }

  asio::awaitable<void> drive(std::shared_ptr<run_state> run, std::stop_token pool_stop) {
    try {
      const stop_callback on_pool_stop(std::move(pool_stop), [this] { this->request_stop(); });
      const stop_callback on_stop(this->stop_token(), [&run] { cancel(run); });
      if constexpr (std::is_void_v<T>) {
        co_await std::move(*run->body);
        this->keep([] {});
      } else {
        T value = co_await std::move(*run->body);
        this->keep([&]() -> T&& { return std::move(value); });
      }
    } catch (...) {
      run->error =
          this->stop_requested() ? unwrap_cancellation(std::current_exception()) : std::current_exception();
    }
    run->returned = true;
  }

  static void cancel(const std::shared_ptr<run_state>& run) noexcept {
    try {
      asio::post(run->executor, [run] {
        if (!run->returned) run->signal.emit(asio::cancellation_type::terminal);
      });
    } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): a stop is only ever a request.
    }
  }

  void destroy_function() noexcept override {
    function_record<T, F>::destroy_function();
    shared_.reset();
  }

  std::optional<strand_type> shared_;
};

}  // namespace millrace::detail

#endif
