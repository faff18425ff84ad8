#pragma once

#include <millrace/detail/core_api.hpp>
#include <millrace/detail/sync.hpp>
#include <millrace/task.hpp>

#include <cstddef>
#include <exception>
#include <memory>
#include <utility>

namespace millrace::detail {

/// Counts the functions that wait in a bounded strand.
class strand_bound {
 public:
  strand_bound(pool_core& pool, std::size_t limit);

  [[nodiscard]] error_code take() noexcept;
  void give_back() noexcept { size_.fetch_sub(1); }
  [[nodiscard]] std::size_t size() const noexcept { return size_.load(); }
  [[nodiscard]] std::exception_ptr describe(error_code refusal) const noexcept;

 private:
  pool_core* pool_;
  std::size_t limit_;
  atomic<std::size_t> size_{0};
};

/// One place under a `strand_bound`, or the reason why there was none.
class strand_place {
 public:
  explicit strand_place(const std::shared_ptr<strand_bound>& bound) noexcept
      : refusal_(bound->take()), bound_(refusal_ ? nullptr : bound) {}
  strand_place(strand_place&&) noexcept = default;
  strand_place& operator=(strand_place&&) = delete;
  ~strand_place() { give_back(); }

  [[nodiscard]] error_code refusal() const noexcept { return refusal_; }
  void give_back() noexcept;
  /// Gives the place back as soon as `work`, which has a record, is cancelled.
  void free_when_ended(const task& work);

 private:
  class shared;

  error_code refusal_;
  std::shared_ptr<strand_bound> bound_;
  std::shared_ptr<shared> shared_;  // Takes over from bound_ once a cancellation may give the place back.
};

/// The handler that a bounded strand posts for one function.
class strand_entry {
 public:
  strand_entry(strand_place place, task work) noexcept : work_(std::move(work)), place_(std::move(place)) {}
  void operator()();

 private:
  task work_;
  strand_place place_;
};

/// Ends `work`, which has a record, with `error`.
void fail_unrun(task work, std::exception_ptr error) noexcept;

}  // namespace millrace::detail
