#pragma once

#include <millrace/detail/callable.hpp>
#include <millrace/detail/task_record.hpp>

#include <memory>
#include <optional>
#include <type_traits>
#include <utility>

namespace millrace::detail {

/// A record with room for a `T`.
template <class T>
class result_record : public task_record {
 public:
  /// Needs a null take_error().
  T&& take_value() noexcept { return std::move(*value_); }  // NOLINT(bugprone-unchecked-optional-access)

 protected:
  template <class Produce>
  void keep(Produce&& produce) {
    value_.emplace(std::forward<Produce>(produce)());
  }
  void destroy_value() noexcept final { value_.reset(); }
  [[nodiscard]] bool has_value() const noexcept final { return value_.has_value(); }

 private:
  std::optional<T> value_;
};

template <>
class result_record<void> : public task_record {
 public:
  void take_value() noexcept {}

 protected:
  template <class Produce>
  void keep(Produce&& produce) {
    check_discardable<std::invoke_result_t<Produce>>();
    static_cast<void>(std::forward<Produce>(produce)());
  }
  void destroy_value() noexcept final {}
  [[nodiscard]] bool has_value() const noexcept final { return true; }
};

template <class T>
using result_ptr = boost::intrusive_ptr<result_record<T>>;

/// A record that also holds the user's function, which ends with the task and not with its future.
template <class T, class F>
class function_record : public result_record<T> {
 public:
  template <class G>
  function_record(std::in_place_t /*tag*/, G&& function) : function_(std::forward<G>(function)) {}

 protected:
  ~function_record() override {}  // NOLINT(modernize-use-equals-default): the union would delete it.

  [[nodiscard]] const F& function() const noexcept { return function_; }
  decltype(auto) call_function() { return detail::call(function_); }
  void destroy_function() noexcept override { std::destroy_at(std::addressof(function_)); }
  [[nodiscard]] bool function_has_destructor() const noexcept final {
    return !std::is_trivially_destructible_v<F>;
  }

 private:
  union {
    F function_;
  };
};

template <class T, class F>
class plain_record final : public function_record<T, F> {
 public:
  using function_record<T, F>::function_record;

  void invoke() override {
    this->keep([this]() -> decltype(auto) { return this->call_function(); });
  }
};

/// Defined by the Asio layer: include <millrace/millrace.hpp> to submit a coroutine.
template <class T, class F>
class coroutine_record;

template <class T, class F>
using record_for = std::conditional_t<coroutine_function<F>, coroutine_record<T, std::decay_t<F>>,
                                      plain_record<T, std::decay_t<F>>>;

}  // namespace millrace::detail
