#pragma once

#include <millrace/detail/asio/completion.hpp>
#include <millrace/detail/asio/executor_base.hpp>
#include <millrace/detail/asio/intermediate_handler.hpp>
#include <millrace/detail/strand_bound.hpp>
#include <millrace/thread_pool_executor.hpp>

#include <boost/asio/post.hpp>
#include <cstddef>
#include <exception>
#include <memory>
#include <optional>
#include <source_location>
#include <utility>

namespace millrace {

/// Runs functions one at a time, in order, and limits how many may wait. The pool runs them as handlers, and
/// counts refusals as `rejected`. A coroutine holds the strand only until it first suspends.
///
/// Thread-safe; copies share the bound. Like `bounded_executor_type`, it does not answer the context query.
class bounded_strand : public detail::executor_base<bounded_strand> {
 public:
  /// The unbounded Asio strand on which the functions run.
  using strand_type = boost::asio::strand<thread_pool_executor::executor_type>;

  /// Lets `limit` functions wait, not counting the running one. Zero throws `std::invalid_argument`.
  bounded_strand(thread_pool_executor& pool, std::size_t limit)
      : executor_base(detail::tagged_pool(pool.core())),
        strand_(pool.get_executor()),
        bound_(std::make_shared<detail::strand_bound>(pool.core(), limit)) {}

  /// Queues `function`. Throws `rejected_execution` with `errc::saturated` or `errc::shut_down`, whatever the
  /// pool's policy, and `std::invalid_argument` for an empty function. Only the completion of an operation
  /// that is bound to this strand may run inline, and it is never refused.
  template <task_function F>
  void execute(F&& function) const {
    if constexpr (detail::wraps_coroutine<std::decay_t<F>>) {
      return execute(std::forward<F>(function).handler_);
    } else if constexpr (detail::callable_with<std::decay_t<F>> && !detail::coroutine_function<F>) {
      const bool completes = tracked() || detail::intermediate_handler<std::decay_t<F>, bounded_strand>;
      if (completes && never_blocks()) return boost::asio::post(strand_, unbound(std::forward<F>(function)));
      if (completes) return boost::asio::dispatch(strand_, unbound(std::forward<F>(function)));
    }
    if (const auto refusal = try_execute(std::forward<F>(function))) {
      std::rethrow_exception(bound_->describe(refusal));
    }
  }

  /// As `execute()`, but returns a refusal, after which `function` has not been moved from.
  template <task_function F>
  boost::system::error_code try_execute(F&& function) const {
    const auto admitting = hold_off_termination(strand_);
    detail::strand_reservation place(bound_);
    if (place.refusal()) return place.refusal();
    task work = detail::make_task(std::forward<F>(function), {});
    lend_strand<void, F>(work);
    enqueue(strand_, bound_, std::move(place), std::move(work));
    return {};
  }

  /// Completes as the pool's `submit(function, token)` does, with `rejected_execution` if it is refused.
  /// Cancelling frees the function's place at once.
  template <task_function F, detail::result_token_for<F> Token = detail::default_token>
  auto submit(F&& function, Token&& token = {}) const {
    using result = task_result_t<F>;
    task work = detail::make_recorded_task<result>(std::forward<F>(function), {});
    lend_strand<result, F>(work);
    return detail::initiate<detail::result_signature<result>>(
        std::forward<Token>(token),
        [strand = strand_, bound = bound_, home = &core()](auto handler, task ready) {
          const auto admitting = hold_off_termination(strand);
          detail::strand_reservation place(bound);
          place.free_when_ended(ready);
          detail::complete_when_ready<result>(ready, std::move(handler), home);
          if (place.refusal()) return detail::fail_unrun(std::move(ready), bound->describe(place.refusal()));
          enqueue(strand, bound, std::move(place), std::move(ready));
        },
        std::move(work));
  }

  /// The underlying strand, for sockets and coroutines that must be serialized with these functions. Work
  /// that is posted to it does not count toward the limit.
  [[nodiscard]] strand_type get_executor() const noexcept { return strand_; }

  /// How many functions wait.
  [[nodiscard]] std::size_t size() const noexcept { return bound_->size(); }

  /// True if the calling thread is running work of this strand.
  [[nodiscard]] bool running_in_this_thread() const noexcept { return strand_.running_in_this_thread(); }

  /// True if both share one bound and have the same Asio properties.
  bool operator==(const bounded_strand& other) const noexcept {
    return bound_ == other.bound_ && pool() == other.pool();
  }

 private:
  friend executor_base;

  bounded_strand(const bounded_strand& other, detail::tagged_pool pool) noexcept
      : executor_base(std::move(pool)), strand_(other.strand_), bound_(other.bound_) {}

  [[nodiscard]] bounded_strand rebound(detail::tagged_pool pool) const noexcept {
    return {*this, std::move(pool)};
  }

  // Or the pool could terminate between a function's admission and its arrival.
  static detail::handler_executor hold_off_termination(const strand_type& strand) noexcept {
    return strand.get_inner_executor().require(boost::asio::execution::outstanding_work_t::tracked);
  }

  static void enqueue(const strand_type& strand, const std::shared_ptr<detail::strand_bound>& bound,
                      detail::strand_reservation place, task work) {
    detail::inherit_locals(work);
    detail::strand_entry entry(std::move(place), std::move(work));
    if (!bound->overflows()) return boost::asio::post(strand, std::move(entry));
    if (!bound->hold(std::move(entry))) return;
    boost::asio::post(strand, [strand, overflow = detail::strand_overflow(bound)]() mutable {
      while (std::optional<detail::strand_entry> next = overflow.take())
        boost::asio::post(strand, std::move(*next));
    });
  }

  // Hides a completion's associated executor, which is this view and would send it round again.
  template <class F>
  static auto unbound(F&& function) {
    return [inner = std::forward<F>(function)]() mutable { detail::call(inner); };
  }

  template <class T, class F>
  void lend_strand([[maybe_unused]] const task& work) const {
    if constexpr (detail::coroutine_function<F>) {
      auto& record = *static_cast<detail::record_for<T, F>*>(detail::task_access::record(work));

      record.share(strand_);
    }
  }

  strand_type strand_;
  std::shared_ptr<detail::strand_bound> bound_;
};

}  // namespace millrace
