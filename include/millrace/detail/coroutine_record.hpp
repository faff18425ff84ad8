#pragma once

#include <millrace/detail/core_api.hpp>
#include <millrace/detail/framed_executor.hpp>
#include <millrace/detail/handler_executor.hpp>
#include <millrace/detail/result_record.hpp>
#include <millrace/detail/spin_lock.hpp>
#include <millrace/detail/stop_callback.hpp>
#include <millrace/with_task_locals.hpp>

#include <utility>  // Boost 1.81's awaitable.hpp needs it first.

#include <boost/asio/any_io_executor.hpp>
#include <boost/asio/awaitable.hpp>
#include <boost/asio/bind_cancellation_slot.hpp>
#include <boost/asio/cancellation_signal.hpp>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/strand.hpp>
#include <concepts>
#include <exception>
#include <memory>
#include <mutex>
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

  /// Runs on `strand` and not on one of its own.
  void use_strand(strand_type strand) noexcept {
    const std::lock_guard lock(strand_guard_);
    strand_.emplace(std::move(strand));
  }

  void invoke() override {
    pool_core* host = coroutine_host(*this);
    const bool shares_strand = strand_.has_value();
    if (host != nullptr && !shares_strand)
      use_strand(strand_type(asio::strand<unexposed_executor>(unexposed_executor(tagged_pool(*host)))));
    if (strand_) {
      start_on(*strand_, steps_for(*this, shares_strand));
    } else {
      run_to_the_end();
    }
  }

  [[nodiscard]] bool running_here() const noexcept override {
    const std::lock_guard lock(strand_guard_);
    return (strand_ && strand_->running_in_this_thread()) || task_record::running_here();
  }

 private:
  /// One run. Used only on `executor`.
  struct run_state {
    explicit run_state(asio::any_io_executor target) : executor(std::move(target)) {}
    asio::any_io_executor executor;
    std::shared_ptr<coroutine_steps> steps;  // Null on a bare strand.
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
      if (run->steps) run->steps->task_ended();
      coroutine_ended(*ended, std::move(error), on_worker);
    }

    record_ptr<> record;
    std::shared_ptr<run_state> run;
  };

  // A template, so that a file with no coroutine task does not pay for instantiating these executors.
  template <std::same_as<strand_type> Strand>
  void start_on(const Strand& strand, std::shared_ptr<coroutine_steps> steps) {
    auto run = std::make_shared<run_state>(strand);
    if (steps) {
      run->steps = steps;
      const framed_executor framed(strand, std::move(steps));
      run->executor = task_locals_in_use() ? asio::any_io_executor(with_task_locals(framed)) : framed;
    }
    auto coroutine = drive(this->call_function(), run, enclosing_pool_stop_token());
    const auto slot = run->signal.slot();
    coroutine_started(*this);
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
    std::optional<strand_type> last;  // The future may outlive the pool, and a strand may not.
    const std::lock_guard lock(strand_guard_);
    last.swap(strand_);
  }

  mutable spin_lock strand_guard_;  // Guards writes to strand_, and reads from outside the task.
  std::optional<strand_type> strand_;
};

}  // namespace millrace::detail

#endif
