#include "wait/waiting.hpp"

#include <stop_token>
#include <tuple>

namespace millrace {
namespace detail {
namespace {

/// One stretch of a sleep, which a stop request or a jump of the clock ends early.
class nap final : public wait_subject {
 public:
  nap(const pool_clock& clock, time_point until) noexcept
      : wait_subject(wait_kind::sleep), clock_(clock), until_(until) {}

  [[nodiscard]] bool can_go_on() const noexcept override { return interrupted_.load(); }

  void interrupt() noexcept {
    interrupted_.store(true);
    wakeup.unpark();
  }

  /// Returns false if `stop` was requested first.
  bool sleep(const std::stop_token& stop) noexcept {
    for (; !stop.stop_requested(); interrupted_.store(false)) {
      if (clock_.now() >= until_) return true;
      deadline = clock_.real_time_of(until_);
      std::ignore = wait_for(*this);
    }
    return false;
  }

 private:
  const pool_clock& clock_;
  const time_point until_;
  atomic<bool> interrupted_{false};
};

}  // namespace
}  // namespace detail

bool this_task::sleep_for(any_duration length) {
  const detail::task_owner* pool = detail::task_frame::enclosing_pool();
  const detail::pool_clock clock = pool != nullptr ? pool->clock() : detail::pool_clock();
  detail::nap sleeper(clock, detail::after(clock.now(), length.checked("length")));
  const std::stop_token stop = stop_token();
  const auto wake = [&sleeper] { sleeper.interrupt(); };
  const detail::stop_callback on_stop(stop, wake);
  const detail::clock_subscription on_jump(clock, wake);
  return sleeper.sleep(stop);
}

}  // namespace millrace
