#pragma once

#include <millrace/limiter_options.hpp>
#include <millrace/stats.hpp>

#include <cstddef>
#include <memory>
#include <optional>
#include <utility>

namespace millrace::detail {

class limiter_state;

/// The part of `limiter` that needs no Asio. Thread-safe, but for the destructor.
class limiter_base {
 public:
  /// A share of a limiter's capacity, which goes back when this is destroyed or assigned over. That may
  /// happen on any thread, and after the limiter is gone. One permit is not thread-safe.
  class permit {
   public:
    permit() noexcept = default;
    /// Leaves `other` empty.
    permit(permit&& other) noexcept
        : owner_(std::move(other.owner_)), amount_(std::exchange(other.amount_, 0)) {}
    permit& operator=(permit&& other) noexcept {
      permit old(std::move(other));
      owner_.swap(old.owner_);
      std::swap(amount_, old.amount_);
      return *this;
    }
    /// Gives the share back, which may complete waiters.
    ~permit() {
      if (owner_) reset();
    }

    /// False if the request failed, and after a move or `reset()`.
    explicit operator bool() const noexcept { return owner_ != nullptr; }
    /// The size of the share, in the limiter's units. Zero if this is empty.
    [[nodiscard]] std::size_t amount() const noexcept { return amount_; }
    /// Gives the share back now, and leaves this empty.
    void reset() noexcept;

   private:
    friend limiter_state;

    permit(std::shared_ptr<limiter_state> owner, std::size_t amount) noexcept
        : owner_(std::move(owner)), amount_(amount) {}

    std::shared_ptr<limiter_state> owner_;
    std::size_t amount_ = 0;
  };

  /// A bad option throws `std::invalid_argument` naming the field.
  explicit limiter_base(limiter_options options);
  limiter_base(const limiter_base&) = delete;
  limiter_base& operator=(const limiter_base&) = delete;
  /// Completes the waiters with `operation_aborted`.
  ~limiter_base();

  /// Empty if `amount` is not free, or if anyone is waiting. An amount of zero always succeeds.
  [[nodiscard]] permit try_acquire(std::size_t amount);

  /// Takes no permit back. A waiter that wants more than `capacity` fails with `errc::saturated`. Zero throws
  /// `std::invalid_argument`.
  void set_capacity(std::size_t capacity);

  /// The capacity, the use and the counters, all read at one instant.
  [[nodiscard]] limiter_stats stats() const;

 protected:
  [[nodiscard]] const std::shared_ptr<limiter_state>& state() const noexcept { return state_; }

 private:
  friend class weak_limiter;

  std::shared_ptr<limiter_state> state_;
};

/// Refers to a limiter that another thread may destroy at any time.
class weak_limiter {
 public:
  explicit weak_limiter(const limiter_base& target) noexcept : state_(target.state_) {}

  /// Its statistics. Empty once it is destroyed, even if some of its permits remain.
  [[nodiscard]] std::optional<limiter_stats> lock() const;

 private:
  std::weak_ptr<limiter_state> state_;
};

}  // namespace millrace::detail
