#include "wait/baton.hpp"

#include "wait/registry.hpp"

#include <mutex>
#include <utility>

namespace millrace::detail {

class baton::next_in_line final : public wait_subject {
 public:
  explicit next_in_line(baton& wanted) noexcept : wait_subject(wait_kind::rest), wanted_(wanted) {}

  [[nodiscard]] bool can_go_on() const noexcept override {
    const std::lock_guard lock(wanted_.guard_);
    return !link.linked();
  }

  list_link<next_in_line> link;

 private:
  baton& wanted_;
};

void baton::take() noexcept {
  if (std::exchange(thread_status::own()->held, this) == this) return;
  next_in_line self(*this);
  {
    const std::lock_guard lock(guard_);
    if (!std::exchange(taken_, true)) return;
    line_.push_back(self.link, self);
  }
  blocked_wait wait{.subject = &self};
  wait_registry::of_process().block(wait, never);
}

void baton::pass_on(thread_status& own) noexcept {
  own.held = nullptr;
  pending_wake wake;
  const std::lock_guard lock(guard_);
  next_in_line* next = line_.front();
  taken_ = next != nullptr;
  if (next == nullptr) return;
  next->link.unlink();
  wake.add(next->wakeup);
}

}  // namespace millrace::detail
