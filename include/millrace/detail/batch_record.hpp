#pragma once

// The tasks of `async_invoke_all` or `async_invoke_any`. To its completion, the batch is one running task.

#include <millrace/detail/core_api.hpp>
#include <millrace/detail/result_record.hpp>
#include <millrace/detail/submission.hpp>
#include <millrace/detail/task_access.hpp>
#include <millrace/future.hpp>

#include <chrono>
#include <concepts>
#include <cstddef>
#include <functional>
#include <source_location>
#include <stdexcept>
#include <type_traits>
#include <utility>
#include <vector>

namespace millrace::detail {

struct batch_plan {
  batch_goal goal;
  std::chrono::nanoseconds timeout;
  std::vector<task> members{};
  std::size_t chosen = 0;  ///< For `any`, the member whose outcome is the batch's.
};

/// Calls `submit` for the members of `plan`, which is part of the record of `whole`, and ends `whole` once
/// they have all ended. Never blocks. A stop request to `whole` cancels them.
void start_batch(pool_core& pool, task whole, batch_plan& plan,
                 const std::function<void(task&)>& submit) noexcept;

template <batch_goal Goal, class T>
using batch_result_t = std::conditional_t<Goal == batch_goal::all, std::vector<future<T>>, T>;

template <batch_goal Goal, class T>
class batch_record final : public result_record<batch_result_t<Goal, T>> {
 public:
  template <task_range Range>
  static task make(Range&& functions, std::chrono::nanoseconds timeout, std::source_location origin) {
    auto* record = new batch_record(timeout);
    task whole = task_access::adopt(*record, origin);
    for (auto&& function : functions) {
      task member = make_recorded_task<T>(static_cast<element_t<Range>>(function), origin);
      record->futures_.push_back(make_future<T>(member));
      record->plan_.members.push_back(std::move(member));
    }
    if (Goal == batch_goal::any && record->futures_.empty()) {
      throw std::invalid_argument("millrace: async_invoke_any needs at least one function");
    }
    return whole;
  }

  /// `whole` came from make(). `core` is that of a pool or a group.
  static void start(std::convertible_to<pool_core&> auto&& core, task whole) noexcept {
    batch_plan& plan = static_cast<batch_record*>(task_access::record(whole))->plan_;
    start_batch(core, std::move(whole), plan,
                [&core](task& member) { submit_task(core, std::move(member), submit_mode::batch); });
  }

  /// Called once every member has ended.
  void invoke() override {
    if constexpr (Goal == batch_goal::all) {
      this->keep([this] { return std::move(futures_); });
    } else {
      this->keep([this] { return futures_[plan_.chosen].get(); });
    }
  }

 private:
  explicit batch_record(std::chrono::nanoseconds timeout) noexcept : plan_{Goal, timeout} {}

  void destroy_function() noexcept override {
    plan_.members.clear();
    futures_.clear();
  }

  batch_plan plan_;
  std::vector<future<T>> futures_;
};

}  // namespace millrace::detail
