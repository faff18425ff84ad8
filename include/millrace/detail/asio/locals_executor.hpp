#pragma once

#include <millrace/detail/asio/ts_members.hpp>
#include <millrace/detail/local_values.hpp>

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

/// Runs functions on `Inner`, with the task-locals of one store. Has the properties of `Inner`.
template <class Inner>
class locals_executor : public ts_members<locals_executor<Inner>> {
 public:
  using inner_executor_type = Inner;

  locals_executor(Inner inner, std::shared_ptr<local_store> store) noexcept
      : inner_(std::move(inner)), store_(std::move(store)) {}

  [[nodiscard]] const Inner& get_inner_executor() const noexcept { return inner_; }

  template <class F>
    requires std::invocable<std::decay_t<F>&>
  void execute(F&& function) const {
    inner_.execute([store = store_, call = std::forward<F>(function)]() mutable {
      const locals_frame frame(std::move(store));
      call();
    });
  }

  template <class Property>
    requires asio::can_query<const Inner&, Property>::value
  [[nodiscard]] decltype(auto) query(const Property& property) const
      noexcept(asio::is_nothrow_query<const Inner&, Property>::value) {
    return asio::query(inner_, property);
  }

  template <class Property>
    requires asio::can_require<const Inner&, Property>::value
  [[nodiscard]] auto require(const Property& property) const {
    return around(asio::require(inner_, property));
  }

  template <class Property>
    requires asio::can_prefer<const Inner&, Property>::value
  [[nodiscard]] auto prefer(const Property& property) const {
    return around(asio::prefer(inner_, property));
  }

  bool operator==(const locals_executor& other) const noexcept {
    return store_ == other.store_ && inner_ == other.inner_;
  }

 private:
  template <class Other>
  [[nodiscard]] locals_executor<Other> around(Other inner) const noexcept {
    return {std::move(inner), store_};
  }

  Inner inner_;
  std::shared_ptr<local_store> store_;
};

}  // namespace millrace::detail
