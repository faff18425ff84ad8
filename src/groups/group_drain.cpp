#include "core/task/outcomes.hpp"
#include "groups/group_state.hpp"

#include <algorithm>
#include <chrono>
#include <exception>
#include <memory>
#include <system_error>
#include <utility>

namespace millrace::detail {
namespace {

/// One call of `async_drain()`. The group owns it until it is empty.
class pending_drain final : public join_callback {
 public:
  pending_drain(const group_core& group, alarm_ptr end_of_grace,
                std::shared_ptr<completion_callback> drained) noexcept
      : pool_(group.pool),
        group_(*group.state),
        end_of_grace_(std::move(end_of_grace)),
        drained_(std::move(drained)) {}

  void deliver(std::exception_ptr /*outcome*/) override {
    pool_->timers().cancel(end_of_grace_);
    drained_->deliver(code_of(group_.drain_outcome()));
  }
  [[nodiscard]] bool takes_outcome() const noexcept override { return false; }

 private:
  const std::shared_ptr<pool_core> pool_;
  group_state& group_;
  const alarm_ptr end_of_grace_;
  const std::shared_ptr<completion_callback> drained_;
};

void end_grace(const std::weak_ptr<group_state>& group, drop_reason why) noexcept {
  if (const auto live = group.lock()) live->end_grace(why);
}

}  // namespace

bool is_member_running_here(const group_core& group) noexcept {
  return group_of(running_record()) == group.state.get();
}

void drain_and_notify(const group_core& group, std::chrono::nanoseconds grace,
                      std::shared_ptr<completion_callback> drained) {
  group.pool->process().check();
  group.state->begin_drain();
  const time_point deadline =
      after(group.pool->clock().now(), std::max(grace, std::chrono::nanoseconds::zero()));
  const auto expire = [weak = std::weak_ptr(group.state)] { end_grace(weak, drop_reason::timed_out); };
  alarm_ptr end_of_grace;
  try {
    end_of_grace = group.pool->timers().set_alarm(deadline, expire, timer_clock::pool);
  } catch (const std::system_error&) {
    expire();  // With no thread to keep the time, this is the only way to end within it.
  }
  join_and_notify(group, std::make_shared<pending_drain>(group, std::move(end_of_grace), std::move(drained)),
                  await_role::optional);
}

void cancel_drain(const std::weak_ptr<group_state>& group) noexcept {
  end_grace(group, drop_reason::cancelled);
}

}  // namespace millrace::detail
