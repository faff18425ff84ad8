#pragma once

// GCC 12 destroys twice an aggregate that is written inside a co_await expression. So whatever takes options
// has two overloads: braces select the one for a twin from this file, which has nothing to destroy, and the
// one for the options themselves is a template, which braces cannot deduce.
//
// A new option goes in its twin too, as a `borrowed` if it has a destructor. Until then, own() does not
// compile.

#include <millrace/group_options.hpp>
#include <millrace/periodic.hpp>
#include <millrace/task_options.hpp>

#include <chrono>
#include <concepts>
#include <cstddef>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <tuple>
#include <type_traits>
#include <utility>

namespace millrace::detail {

/// Refers to the arguments for a `T`, until the end of the full expression.
template <class T>
class borrowed {
 public:
  borrowed() = default;

  /// Implicit even where `T`'s constructor is not, or GCC would refuse `.name{view}`.
  template <class Source>
    requires std::constructible_from<T, Source>
  borrowed(Source&& source) noexcept  // NOLINT(bugprone-forwarding-reference-overload): this is no T.
      : first_(address_of(source)),
        make_([](const borrowed& self) { return T(restore<Source>(self.first_)); }) {}

  /// For `{pointer, length}` and `{begin, end}`. Not for `{'a', 'b'}`, which parentheses would misread.
  template <class First, class Second>
    requires(std::constructible_from<T, First, Second> && !std::is_arithmetic_v<std::remove_cvref_t<First>>)
  borrowed(First&& first, Second&& second) noexcept
      : first_(address_of(first)), second_(address_of(second)), make_([](const borrowed& self) {
          return std::make_from_tuple<T>(
              std::forward_as_tuple(restore<First>(self.first_), restore<Second>(self.second_)));
        }) {}

  [[nodiscard]] T own() const { return make_ != nullptr ? make_(*this) : T(); }

 private:
  template <class Source>
  static const void* address_of(const Source& source) noexcept {
    return static_cast<const void*>(std::addressof(source));
  }

  template <class Source>
  static Source&& restore(const void* address) noexcept {
    return std::forward<Source>(*static_cast<std::remove_reference_t<Source>*>(const_cast<void*>(address)));
  }

  const void* first_ = nullptr;
  const void* second_ = nullptr;
  T (*make_)(const borrowed&) = nullptr;
};

struct braced_task_options {
  borrowed<std::string> name{};
  int priority = 0;
  std::optional<std::chrono::nanoseconds> max_wait{};
  std::optional<std::chrono::nanoseconds> timeout{};
  std::optional<std::chrono::steady_clock::time_point> deadline{};
  borrowed<std::stop_token> stop{};
  borrowed<std::string> key{};
  borrowed<std::string> tenant{};

  [[nodiscard]] task_options own() const {
    task_options owned{name.own(), priority,   max_wait,  timeout,
                       deadline,   stop.own(), key.own(), tenant.own()};
    [[maybe_unused]] const auto& [has_name, has_priority, has_max_wait, has_timeout, has_deadline, has_stop,
                                  has_key, has_tenant] = owned;
    return owned;
  }
};

struct braced_group_options {
  borrowed<std::string> name{}, tenant{};
  std::size_t max_running = unbounded;
  std::optional<std::chrono::nanoseconds> timeout{};

  [[nodiscard]] group_options own() const {
    group_options owned{name.own(), tenant.own(), max_running, timeout};
    [[maybe_unused]] const auto& [has_name, has_tenant, has_max_running, has_timeout] = owned;
    return owned;
  }
};

struct braced_periodic_options {
  borrowed<std::string> name{};
  missed_runs missed = missed_runs::catch_up;
  bool continue_after_error = false;

  [[nodiscard]] periodic_options own() const {
    periodic_options owned{name.own(), missed, continue_after_error};
    [[maybe_unused]] const auto& [has_name, has_missed, has_continue_after_error] = owned;
    return owned;
  }
};

static_assert(std::is_trivially_destructible_v<braced_task_options> &&
              std::is_trivially_destructible_v<braced_group_options> &&
              std::is_trivially_destructible_v<braced_periodic_options>);

}  // namespace millrace::detail
