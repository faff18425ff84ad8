#pragma once

#include <millrace/detail/core_api.hpp>
#include <millrace/detail/pool_strand.hpp>
#include <millrace/detail/result_record.hpp>
#include <millrace/detail/stop_callback.hpp>

#include <utility>  // Boost 1.81's awaitable.hpp needs it first.

#include <boost/asio/any_io_executor.hpp>
#include <boost/asio/awaitable.hpp>
#include <boost/asio/bind_cancellation_slot.hpp>
#include <boost/asio/cancellation_signal.hpp>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/post.hpp>
#include <concepts>
#include <exception>
#include <memory>
#include <optional>
#include <stop_token>
#include <type_traits>

#ifdef BOOST_ASIO_HAS_CO_AWAIT

namespace millrace::detail {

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
    this->is_coroutine = true;
  }

  /// Its steps are handlers of `strand`, as well as of its own.
  void share(const strand_type& strand) noexcept { shared_.emplace(strand); }

  void invoke() override {
    if (shared_)
      return start_in(core_access::of(shared_->get_inner_executor()), strand_access::state_of(*shared_));
    pool_core* host = coroutine_host(*this);
    host != nullptr ? start_in(*host, nullptr) : run_to_the_end();
  }

 private:
  /// One run. Used only on `executor`.
  struct run_state {
    explicit run_state(asio::any_io_executor target) : executor(std::move(target)) {}
    asio::any_io_executor executor;

    asio::cancellation_signal signal;
    std::exception_ptr error;
    bool returned = false;
  };

  /// Ends the task when the coroutine returns, or when it is destroyed while suspended.
  struct ending {
    ending(task_record& target, std::shared_ptr<run_state> state) : record(target), run(std::move(state)) {}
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

      coroutine_ended(*ended, std::move(error), on_worker);
    }

    record_ptr<> record;
    std::shared_ptr<run_state> run;
  };

  void start_in(pool_core& pool, strand_ptr shared) {
    const strand_ptr strand = make_coroutine_strand(pool, std::move(shared));
    auto run = std::make_shared<run_state>(strand_access::make(handler_executor(tagged_pool(pool)), strand));
    auto coroutine = drive(this->call_function(), run, enclosing_pool_stop_token());
    const auto slot = run->signal.slot();
    coroutine_started(*this, strand);
    asio::co_spawn(run->executor, std::move(coroutine),
                   asio::bind_cancellation_slot(slot, ending(*this, run)));
  }

  /// For a task that has left its pool, and that somebody calls.
  void run_to_the_end() {
    asio::io_context context(1);
    auto run = std::make_shared<run_state>(context.get_executor());
    asio::co_spawn(context, drive(this->call_function(), run, enclosing_pool_stop_token()),
                   asio::bind_cancellation_slot(run->signal.slot(), [run](std::exception_ptr error) {
                     if (error) run->error = std::move(error);
                   }));
    context.run();
    if (run->error) std::rethrow_exception(std::exchange(run->error, nullptr));
  }

  asio::awaitable<void> drive(awaitable_type body, std::shared_ptr<run_state> run,
                              std::stop_token pool_stop) {
    try {
      const stop_callback on_pool_stop(std::move(pool_stop), [this] { this->request_stop(); });
      const stop_callback on_stop(this->stop_token(), [&run] { cancel(run); });
      if constexpr (std::is_void_v<T>) {
        co_await std::move(body);
        this->keep([] {});
      } else {
        T value = co_await std::move(body);
        this->keep([&]() -> T&& { return std::move(value); });
      }
    } catch (...) {
      run->error = std::current_exception();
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
