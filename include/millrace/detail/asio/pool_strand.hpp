// `asio::strand` for the pool's executors. It has the interface of Asio's own, which needs a mutex and a
// `shared_ptr`, and which a waiting worker could not enter.
#pragma once

#include <millrace/detail/asio/blocking_executor.hpp>
#include <millrace/detail/asio/handler_executor.hpp>
#include <millrace/detail/asio/locals_executor.hpp>
#include <millrace/detail/strand_api.hpp>

#include <boost/asio/strand.hpp>

#include <concepts>
#include <type_traits>
#include <utility>

namespace millrace::detail {

template <class Executor>
concept strand_host = std::same_as<Executor, handler_executor> || std::same_as<Executor, blocking_executor>;

template <class Property>
concept strand_property = !std::convertible_to<Property, asio::execution::blocking_t::always_t>;

struct strand_access {
  template <strand_host Executor>
  static asio::strand<Executor> make(Executor executor, strand_ptr state,
                                     scope_ptr branch = nullptr) noexcept {
    return {std::move(executor), std::move(state), std::move(branch)};
  }

  template <strand_host Executor>
  static const strand_ptr& state_of(const asio::strand<Executor>& strand) noexcept {
    return strand.state_;
  }
};

}  // namespace millrace::detail

namespace boost::asio {

/// Thread-safe. Three words, so `any_io_executor` holds it without allocating.
template <millrace::detail::strand_host Executor>
class BOOST_SYMBOL_VISIBLE strand<Executor> {
  using access = millrace::detail::strand_access;

 public:
  using inner_executor_type = Executor;

  explicit strand(const Executor& executor)
      : executor_(executor),
        state_(millrace::detail::make_strand_state(millrace::detail::core_access::of(executor))) {}

  // Asio needs these to be noexcept, which `intrusive_ptr` does not say of its copies.
  strand(const strand&) noexcept = default;
  strand(strand&&) noexcept = default;
  strand& operator=(const strand&) noexcept = default;
  strand& operator=(strand&&) noexcept = default;
  // `any_io_executor` moves a strand dozens of times for one operation, and inlined this is free after a
  // move.
  [[gnu::always_inline, gnu::flatten]] ~strand() = default;

  [[nodiscard]] Executor get_inner_executor() const noexcept { return executor_; }

  template <class Property>
    requires can_query<const Executor&, Property>::value
  [[nodiscard]] decltype(auto) query(const Property& property) const
      noexcept(is_nothrow_query<const Executor&, Property>::value) {
    if constexpr (std::convertible_to<Property, execution::blocking_t>) {
      return never_blocks() ? execution::blocking_t(execution::blocking_t::never)
                            : execution::blocking_t(execution::blocking_t::possibly);
    } else {
      return asio::query(executor_, property);
    }
  }

  template <millrace::detail::strand_property Property>
    requires can_require<const Executor&, Property>::value
  [[nodiscard]] auto require(const Property& property) const noexcept {
    return rebound<Property>(asio::require(executor_, property));
  }

  template <millrace::detail::strand_property Property>
    requires can_prefer<const Executor&, Property>::value
  [[nodiscard]] auto prefer(const Property& property) const noexcept {
    return rebound<Property>(asio::prefer(executor_, property));
  }

  template <millrace::detail::nullary_handler F>
  void execute(F&& handler) const {
    submit(std::forward<F>(handler), !never_blocks());
  }

#ifndef BOOST_ASIO_NO_TS_EXECUTORS
  [[nodiscard]] execution_context& context() const noexcept { return executor_.context(); }
  void on_work_started() const noexcept { executor_.on_work_started(); }
  void on_work_finished() const noexcept { executor_.on_work_finished(); }

  template <millrace::detail::nullary_handler F, class Allocator>
  void dispatch(F&& handler, const Allocator& /*unused*/) const {
    submit(std::forward<F>(handler), true);
  }
  template <millrace::detail::nullary_handler F, class Allocator>
  void post(F&& handler, const Allocator& /*unused*/) const {
    submit(std::forward<F>(handler), false);
  }
  template <millrace::detail::nullary_handler F, class Allocator>
  void defer(F&& handler, const Allocator& /*unused*/) const {
    submit(std::forward<F>(handler), false);
  }
#endif

  [[nodiscard]] bool running_in_this_thread() const noexcept {
    return state_ && millrace::detail::runs_on_this_thread(*state_);
  }

  friend bool operator==(const strand& one, const strand& other) noexcept {
    return millrace::detail::is_same_strand(one.state_.get(), other.state_.get());
  }

 private:
  friend access;

  strand(Executor executor, millrace::detail::strand_ptr state, millrace::detail::scope_ptr branch) noexcept
      : executor_(std::move(executor)), state_(std::move(state)), branch_(std::move(branch)) {}

  template <class Property, class Other>
  [[nodiscard]] strand<Other> rebound(Other executor) const noexcept {
    if (millrace::detail::posting<Property> && state_ && resumed() != nullptr)
      millrace::detail::begin_post(*state_, branch_);
    const bool captures = millrace::detail::tracking<Property> && state_;
    return access::make(std::move(executor), state_,
                        captures ? millrace::detail::branch_for_copy(*state_, resumed()) : branch_);
  }

  [[nodiscard]] millrace::detail::resumed_branch resumed() const noexcept {
    const auto work = asio::query(executor_, execution::outstanding_work);
    return work == execution::outstanding_work_t::tracked ? &branch_ : nullptr;
  }

  [[nodiscard]] bool never_blocks() const noexcept {
    return asio::query(executor_, execution::blocking) == execution::blocking_t::never;
  }

  template <class F>
  void submit(F&& handler, bool may_run_here) const {
    // Read first, since the handler may own this object.
    millrace::detail::strand_state& state = *state_;
    const millrace::detail::scope_ptr branch = branch_;
    const millrace::detail::resumed_branch resumes = resumed() != nullptr ? &branch : nullptr;
    if (may_run_here && millrace::detail::is_current_strand(state)) {
      std::decay_t<F> local(std::forward<F>(handler));
      return millrace::detail::call_in_strand(state, {std::in_place, local}, resumes);
    }
    millrace::detail::post_to_strand(state, millrace::detail::make_strand_handler(std::forward<F>(handler)),
                                     may_run_here, resumes);
  }

  Executor executor_;
  millrace::detail::strand_ptr state_;
  millrace::detail::scope_ptr branch_;  // Used only if `executor_` is tracked.
};

}  // namespace boost::asio
