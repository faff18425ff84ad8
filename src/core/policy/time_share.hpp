#pragma once

// How tasks and handlers share one worker's time.

#include <millrace/duration.hpp>

#include <algorithm>

namespace millrace::detail {

/// After a task, handlers and I/O have a turn that lasts as long as the task took, or at least one handler.
class time_share {
 public:
  [[nodiscard]] constexpr bool is_handlers_turn() const noexcept { return handlers_turn_; }
  [[nodiscard]] constexpr time_point turn_ends() const noexcept { return turn_ends_; }
  [[nodiscard]] constexpr time_point::duration last_task_took() const noexcept { return last_task_took_; }

  constexpr void task_began(time_point now) noexcept {
    task_began_ = now;
    handlers_turn_ = false;
  }

  constexpr void task_ended(time_point now) noexcept {
    last_task_took_ = now - task_began_;
    turn_ends_ = now + last_task_took_ - std::min(overrun_, last_task_took_ / 2);
    handlers_turn_ = true;
  }

  constexpr void handler_ended(time_point now) noexcept {
    if (!handlers_turn_ || now < turn_ends_) return;
    handlers_turn_ = false;
    overrun_ = now - turn_ends_;
  }

  constexpr void handlers_ran_out() noexcept {
    handlers_turn_ = false;
    overrun_ = {};
  }

 private:
  bool handlers_turn_ = false;
  time_point task_began_{}, turn_ends_{};
  time_point::duration last_task_took_{};
  // A turn's last handler runs past its end, and that comes off the next turn, up to half of it. Otherwise
  // handlers slightly shorter than the tasks would run two to a turn, and take two thirds of the time.
  time_point::duration overrun_{};
};

}  // namespace millrace::detail
