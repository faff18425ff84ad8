// How a thread blocks on a group.

#include "runtime/joining.hpp"

#include "runtime/coroutines.hpp"
#include "runtime/helping.hpp"
#include "runtime/shutdown.hpp"
#include "runtime/thread_context.hpp"
#include "sync/spin_governor.hpp"
#include "tasks/nesting.hpp"
#include "tasks/outcomes.hpp"
#include "tasks/running.hpp"

#include <array>
#include <span>

namespace millrace::detail {
namespace {

class group_wait final : awaited_tasks {
 public:
  group_wait(pool_core& pool, group_state& group, std::size_t own_members) noexcept
      : pool_(pool), group_(group) {
    self_.helps = this_worker(pool) != nullptr;
    self_.own_members = own_members;
    group.add_joiner(self_);
  }
  group_wait(const group_wait&) = delete;
  group_wait& operator=(const group_wait&) = delete;
  ~group_wait() { group_.remove_joiner(self_); }

  void run() noexcept {
    helping_wait wait(pool_, self_.wakeup, true);
    while (!done()) {
      if (run_members(wait) || done()) continue;
      if (self_.helps && group_.coroutines() != 0) {
        if (wait.step_coroutines(group_)) continue;
      } else if (inside_shutdown(pool_)) {
        // A task that stop() drops may own the group.
        if (abandon_coroutines_if_stuck(pool_, this)) continue;
        wait.look_again();
      } else if (spin()) {
        return;
      }
      wait.pause(this);
    }
  }

 private:
  [[nodiscard]] bool done() const noexcept { return group_.size() <= self_.own_members; }

  [[nodiscard]] bool pend_in(const task_owner& pool) const noexcept override {
    return &pool == &pool_ && !done();
  }
  [[nodiscard]] bool include(const task_record& record) const noexcept override {
    for (const task_frame* frame = frames_; frame != nullptr; frame = frame->outer) {
      if (frame->record == &record) return false;
    }
    return group_of(record) == &group_;
  }

  bool spin() noexcept {
    spin_governor& governor = per_thread<spin_governor>();
    return governor.allows_spin() && governor.spin([this] { return done(); });
  }

  /// True if it ran or ended any.
  bool run_members(helping_wait& wait) noexcept {
    if (!self_.helps && !caller_run::encloses_this_thread()) return false;
    std::array<record_ptr<>, group_state::members_per_look> oldest;
    bool progress = false;
    for (const record_ptr<>& member : std::span(oldest).first(group_.find_waiting(oldest))) {
      progress = run_member(wait, *member) || progress;
    }
    return progress;
  }

  bool run_member(helping_wait& wait, task_record& member) noexcept {
    const bool deferred = caller_run::is_deferred(member);
    if (!deferred && !self_.helps) return false;
    if (!nested_run::fits()) return give_up();
    const nested_run nested;
    if (deferred) {
      caller_run::run_deferred(member);
      return true;
    }
    const helping_wait::result result = wait.step(member);
    if (result == helping_wait::result::deadlock) return give_up();
    // It is being submitted, or a custom policy has it.
    if (result == helping_wait::result::nothing_to_do && member.waiting()) wait.poll();
    return result == helping_wait::result::progress;
  }

  bool give_up() noexcept {
    group_.cancel(error_of(errc::would_deadlock, pool_.describe()));
    return true;
  }

  pool_core& pool_;
  group_state& group_;
  joiner self_;
  const task_frame* const frames_ = this_task_context().frame;  // Of the members that it is inside, if any.
};

}  // namespace

void wait_for_members(pool_core& pool, group_state& group, std::size_t own_members) noexcept {
  if (group.size() <= own_members) return;
  give_up_callers_turns();
  group_wait(pool, group, own_members).run();
}

}  // namespace millrace::detail
