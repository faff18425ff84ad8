#pragma once

#include <millrace/detail/core_api.hpp>
#include <millrace/detail/spin_lock.hpp>
#include <millrace/detail/sync.hpp>
#include <millrace/task.hpp>

#include <cstddef>
#include <exception>
#include <list>
#include <memory>
#include <optional>
#include <utility>

namespace millrace::detail {

class strand_bound;

/// One place under a `strand_bound`, or the reason why there was none.
class strand_reservation {
 public:
  explicit strand_reservation(const std::shared_ptr<strand_bound>& bound) noexcept;
  strand_reservation(strand_reservation&&) noexcept = default;
  strand_reservation& operator=(strand_reservation&&) = delete;
  ~strand_reservation() { give_back(); }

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
  strand_entry(strand_reservation place, task work) noexcept
      : work_(std::move(work)), place_(std::move(place)) {}
  void operator()();
  [[nodiscard]] bool spent() const noexcept { return work_.spent(); }

 private:
  task work_;
  strand_reservation place_;
};

/// Counts the functions that wait in a bounded strand.
///
/// Nothing can be taken out of an `asio::strand`, so a cancelled function leaves its entry there. Once there
/// are too many such entries, new ones wait here, where they can be removed, until the strand catches up.
class strand_bound {
 public:
  strand_bound(pool_core& pool, std::size_t limit);

  [[nodiscard]] error_code take() noexcept;
  void give_back() noexcept { size_.fetch_sub(1); }
  [[nodiscard]] std::size_t size() const noexcept { return size_.load(); }
  [[nodiscard]] std::exception_ptr describe(error_code refusal) const noexcept;

  void add_spent_entry() noexcept { spent_.fetch_add(1); }
  void remove_spent_entry() noexcept { spent_.fetch_sub(1); }
  /// Whether a new entry must go to hold(), and not to the strand.
  [[nodiscard]] bool overflows() const noexcept { return spent_.load() >= most_spent || holding_.load(); }
  /// True if the caller must now post a `strand_overflow`.
  [[nodiscard]] bool hold(strand_entry entry);

 private:
  friend class strand_overflow;
  static constexpr std::ptrdiff_t most_spent = 64;

  pool_core* pool_;
  std::size_t limit_;
  atomic<std::size_t> size_{0};
  atomic<std::ptrdiff_t> spent_{0};  // Signed, since an entry may go just before it is counted.

  spin_lock guard_;  // Guards held_, and writes to holding_.
  std::list<strand_entry> held_;
  atomic<bool> holding_{false};  // A `strand_overflow` exists.
};

/// Owns the entries that a `strand_bound` holds, and destroys those that are not taken.
class strand_overflow {
 public:
  explicit strand_overflow(std::shared_ptr<strand_bound> bound) noexcept : bound_(std::move(bound)) {}
  strand_overflow(strand_overflow&&) noexcept = default;
  strand_overflow& operator=(strand_overflow&&) = delete;
  ~strand_overflow();

  /// The oldest entry that is still to run. Once there is none, new entries go to the strand again.
  std::optional<strand_entry> take() noexcept;

 private:
  std::shared_ptr<strand_bound> bound_;
};

/// Ends `work`, which has a record, with `error`.
void fail_unrun(task work, std::exception_ptr error) noexcept;

}  // namespace millrace::detail
