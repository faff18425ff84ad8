#pragma once

#include <boost/asio/execution/blocking.hpp>
#include <boost/asio/execution_context.hpp>
#include <boost/asio/require.hpp>
#include <utility>

namespace millrace::detail {

/// A base for an executor that wraps another, and has `get_inner_executor()`. Where `any_io_executor` is the
/// Networking TS's `asio::executor`, it adds the members which that calls.
template <class Executor>
class ts_members {
#ifdef BOOST_ASIO_USE_TS_EXECUTOR_AS_DEFAULT
 public:
  [[nodiscard]] boost::asio::execution_context& context() const noexcept {
    return self().get_inner_executor().context();
  }
  void on_work_started() const noexcept { self().get_inner_executor().on_work_started(); }
  void on_work_finished() const noexcept { self().get_inner_executor().on_work_finished(); }

  template <class F, class Allocator>
  void dispatch(F&& function, const Allocator& /*unused*/) const {
    self().execute(std::forward<F>(function));
  }
  template <class F, class Allocator>
  void post(F&& function, const Allocator& /*unused*/) const {
    boost::asio::require(self(), boost::asio::execution::blocking_t::never)
        .execute(std::forward<F>(function));
  }
  template <class F, class Allocator>
  void defer(F&& function, const Allocator& allocator) const {
    post(std::forward<F>(function), allocator);
  }

 private:
  [[nodiscard]] const Executor& self() const noexcept { return static_cast<const Executor&>(*this); }
#endif
};

}  // namespace millrace::detail
