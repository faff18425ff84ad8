#pragma once

#include <millrace/detail/coroutine_steps.hpp>
#include <millrace/detail/ts_members.hpp>

#include <boost/asio/execution/executor.hpp>
#include <boost/asio/prefer.hpp>
#include <boost/asio/query.hpp>
#include <boost/asio/require.hpp>
#include <concepts>
#include <memory>
#include <type_traits>
#include <utility>

namespace millrace::detail {

namespace asio = boost::asio;

/// Runs functions on `Strand` as parts of one coroutine task, so that `this_task` and a new group know that
/// task after a `co_await`. Has the properties of `Strand`.
template <class Strand>
class framed_executor : public ts_members<framed_executor<Strand>> {
 public:
  framed_executor(Strand strand, std::shared_ptr<coroutine_steps> steps) noexcept
      : strand_(std::move(strand)), steps_(std::move(steps)) {}

  [[nodiscard]] const Strand& get_inner_executor() const noexcept { return strand_; }

  template <class F>
    requires std::invocable<std::decay_t<F>&>
  void execute(F&& function) const {
    const std::shared_ptr<coroutine_steps> steps = steps_;  // The step may destroy this executor.
    const auto number = steps->add(task(std::forward<F>(function), {}));
    if (!number) return;
    strand_.execute(step_handler(steps, *number));
    steps->offer(*number);
  }

  template <class Property>
    requires asio::can_query<const Strand&, Property>::value
  [[nodiscard]] decltype(auto) query(const Property& property) const
      noexcept(asio::is_nothrow_query<const Strand&, Property>::value) {
    return asio::query(strand_, property);
  }

  template <class Property>
    requires asio::can_require<const Strand&, Property>::value
  [[nodiscard]] auto require(const Property& property) const {
    return around(asio::require(strand_, property));
  }

  template <class Property>
    requires asio::can_prefer<const Strand&, Property>::value
  [[nodiscard]] auto prefer(const Property& property) const {
    return around(asio::prefer(strand_, property));
  }

  bool operator==(const framed_executor& other) const noexcept {
    return steps_ == other.steps_ && strand_ == other.strand_;
  }

 private:
  template <class Other>
  [[nodiscard]] framed_executor<Other> around(Other strand) const noexcept {
    return {std::move(strand), steps_};
  }

  Strand strand_;
  std::shared_ptr<coroutine_steps> steps_;
};

}  // namespace millrace::detail
