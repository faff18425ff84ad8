#pragma once

// What `limiter::async_acquire` calls in the compiled library.

#include <millrace/detail/limiter_base.hpp>

#include <boost/system/error_code.hpp>
#include <cstddef>
#include <list>
#include <memory>
#include <optional>
#include <string>
#include <utility>

namespace millrace::detail {

class limiter_waiter;
using limiter_waiters = std::list<std::shared_ptr<limiter_waiter>>;

/// How a request ended: with an error, or with a permit.
struct limiter_answer {
  boost::system::error_code error{};
  limiter_base::permit granted{};
};

/// Returns nothing if the request has to wait.
std::optional<limiter_answer> answer_at_once(limiter_state& owner, std::size_t amount,
                                             bool may_wait) noexcept;

/// The waiters, in any limiter, whose handlers belong to one execution context.
class waiter_home;
std::shared_ptr<waiter_home> make_waiter_home();
/// Abandons them. Once this returns, no other thread is in deliver() for one of them, or ever will be.
void close_waiter_home(waiter_home& home) noexcept;

/// A request that waits. After start(), it gets one call of either deliver() or abandon(), under no lock.
class limiter_waiter {
 public:
  limiter_waiter(const limiter_waiter&) = delete;
  limiter_waiter& operator=(const limiter_waiter&) = delete;
  virtual ~limiter_waiter() = default;

  /// `home` may be null.
  static void start(const std::shared_ptr<limiter_waiter>& self, std::shared_ptr<waiter_home> home);

  /// These may be called on any thread, even before start(). They do nothing once the outcome is decided.
  void cancel() noexcept;
  void expire() noexcept;
  void fail_without_timer() noexcept;

  [[nodiscard]] const std::string& limiter_name() const noexcept;

 protected:
  limiter_waiter(std::shared_ptr<limiter_state> owner, std::size_t amount) noexcept
      : owner_(std::move(owner)), amount_(amount) {}

 private:
  friend limiter_state;
  friend waiter_home;

  /// Sends the answer to the handler. Must not wait for it.
  virtual void deliver(limiter_answer answer) = 0;
  /// Destroys the handler.
  virtual void abandon() noexcept = 0;

  const std::shared_ptr<limiter_state> owner_;
  const std::size_t amount_;
  std::shared_ptr<waiter_home> home_;

  // Guarded by the owner's lock. The outcome is set once, and may then be read without it.
  std::optional<limiter_waiters::iterator> place_in_line_;
  std::optional<boost::system::error_code> outcome_;

  limiter_waiters::iterator place_at_home_;  // Guarded by the home's lock, as is the next.
  const void* sender_ = nullptr;             // Stands for the thread that is in deliver().
};

/// If this thread is in a coroutine task, a dump will say that it waits for `request`.
void note_awaited(const std::weak_ptr<limiter_waiter>& request) noexcept;

}  // namespace millrace::detail
