#pragma once

#include <millrace/detail/strand_api.hpp>
#include <millrace/detail/sync.hpp>

#include <concepts>
#include <memory>
#include <utility>

namespace millrace::detail {

/// A strand's handlers, and the right to run them. It has no lock: other threads push on a stack, the inbox,
/// which shares one word with the flags. The thread that is inside keeps a list of its own.
class strand_queue {
 public:
  /// What a change to the queue leaves for its caller to do.
  struct change {
    bool became_ready = false;  ///< A thread could now enter.
    bool needs_ticket = false;  ///< The caller must queue a ticket. Implies `became_ready`.
  };

  /// Any thread may call this. `before_waking` is called, perhaps in vain, before a push that makes it ready.
  change push(std::unique_ptr<strand_handler> handler, std::invocable auto before_waking) noexcept {
    strand_handler* first = handler.release();
    for (std::uintptr_t seen = word_.load(relaxed);;) {
      const bool wakes = (seen & ~has_ticket) == 0;
      if (wakes) before_waking();
      first->next = inbox_of(seen);
      const std::uintptr_t next = reinterpret_cast<std::uintptr_t>(first) | (seen & flags);
      if (word_.compare_exchange_weak(seen, wakes ? next | has_ticket : next)) return {wakes, seen == 0};
    }
  }

  [[nodiscard]] bool is_ready() const noexcept { return is_ready(word_.load()); }

  /// Enters the strand if it is ready. `ticket` says that the caller has popped the strand's ticket.
  bool try_enter(bool ticket) noexcept {
    for (std::uintptr_t seen = word_.load(relaxed);;) {
      const bool enters = is_ready(seen);
      const std::uintptr_t next = enters ? (seen & has_ticket) | entered : seen;
      if (!word_.compare_exchange_weak(seen, ticket ? next & ~has_ticket : next)) continue;
      if (enters) append_reversed(inbox_of(seen));
      return enters;
    }
  }

  /// Enters the strand if it has no handlers, and no thread is inside.
  bool try_enter_idle() noexcept {
    std::uintptr_t idle = word_.load(relaxed) & has_ticket;
    return word_.compare_exchange_strong(idle, idle | entered);
  }

  /// Forgets the strand's ticket and returns true, unless the strand is ready.
  bool give_up_stale_ticket() noexcept {
    std::uintptr_t seen = word_.load(relaxed);
    return !is_ready(seen) && word_.compare_exchange_strong(seen, seen & ~has_ticket);
  }

  // For the thread that is inside.
  void push_inside(std::unique_ptr<strand_handler> handler) noexcept {
    take_inbox();  // A push that happened before this one must run first.
    strand_handler* added = handler.release();
    append(added, added);
  }

  void take_inbox() noexcept {
    std::uintptr_t seen = word_.load(relaxed);
    if (inbox_of(seen) == nullptr) return;
    while (!word_.compare_exchange_weak(seen, seen & flags)) {
    }
    append_reversed(inbox_of(seen));
  }

  /// Returns null if the list is empty, as does pop().
  [[nodiscard]] const strand_handler* last() const noexcept { return first_ != nullptr ? last_ : nullptr; }

  std::unique_ptr<strand_handler> pop() noexcept {
    list_probe_.write();
    return std::unique_ptr<strand_handler>(first_ != nullptr ? std::exchange(first_, first_->next) : nullptr);
  }

  change leave() noexcept {
    list_probe_.write();
    const std::uintptr_t left = first_ != nullptr ? has_list : 0;
    for (std::uintptr_t seen = word_.load(relaxed);;) {
      const std::uintptr_t next = (seen & ~entered) | left;
      const bool ready = is_ready(next);
      if (word_.compare_exchange_weak(seen, ready ? next | has_ticket : next)) {
        return {ready, ready && (seen & has_ticket) == 0};
      }
    }
  }

 private:
  static constexpr std::uintptr_t entered = 1, has_ticket = 2;
  static constexpr std::uintptr_t has_list = 4;  // Only while nobody is inside.
  static constexpr std::uintptr_t flags = entered | has_ticket | has_list;

  static strand_handler* inbox_of(std::uintptr_t word) noexcept {
    return reinterpret_cast<strand_handler*>(word & ~flags);  // NOLINT(performance-no-int-to-ptr)
  }

  static bool is_ready(std::uintptr_t word) noexcept {
    return (word & entered) == 0 && (word & ~has_ticket) != 0;
  }

  void append(strand_handler* first, strand_handler* last) noexcept {
    list_probe_.write();
    last->next = nullptr;
    (first_ != nullptr ? last_->next : first_) = first;
    last_ = last;
  }

  void append_reversed(strand_handler* newest) noexcept {
    if (newest == nullptr) return;
    strand_handler* oldest = nullptr;
    for (strand_handler* at = newest; at != nullptr;) {
      strand_handler* earlier = std::exchange(at->next, oldest);
      oldest = std::exchange(at, earlier);
    }
    append(oldest, newest);
  }

  /// Every change is sequentially consistent. That passes the handlers and the list from thread to thread,
  /// and pairs with strand_coroutine::watch().
  atomic<std::uintptr_t> word_{0};
  strand_handler* first_ = nullptr;
  strand_handler* last_ = nullptr;
  [[no_unique_address]] race_probe list_probe_;
};

}  // namespace millrace::detail
