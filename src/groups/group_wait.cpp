#include "groups/group_wait.hpp"

#include "wait/waiting.hpp"

#include <algorithm>
#include <tuple>
#include <vector>

namespace millrace::detail {
namespace {

class group_wait final : public wait_subject {
 public:
  group_wait(group_state& group, std::size_t own_members) noexcept
      : wait_subject(wait_kind::join), group_(group), self_{wakeup, may_run_named_tasks(), own_members} {
    spins = true;
    group.add_joiner(self_);
  }
  ~group_wait() { group_.remove_joiner(self_); }

  [[nodiscard]] bool is_over() const noexcept override { return group_.size() <= self_.own_members; }
  [[nodiscard]] bool can_go_on() const noexcept override { return is_over() || self_.has_news.load(relaxed); }

  void list_tasks(std::vector<record_ptr>& tasks, std::size_t most) override {
    group_.watch_members(tasks, most);
  }

  record_ptr take_moved_task() noexcept override {
    return self_.runs_members ? group_.take_moved_member(self_) : record_ptr();
  }

  bool give_up_on(task_record& unstarted, const std::exception_ptr& why) noexcept override {
    if (!unstarted.waiting()) return false;
    group_.cancel(why);
    unstarted.drop(drop_reason::cancelled);  // It may not be a member, but a task that a member awaits.
    return true;
  }

 private:
  group_state& group_;
  joiner self_;
};

}  // namespace

std::exception_ptr wait_for_members(group_state& group) noexcept {
  if (group.size() == 0) return nullptr;
  group_wait wait(group, 0);
  std::exception_ptr deadlock = wait_for(wait);
  return wait.is_over() && group.is_cancelled() ? nullptr : deadlock;
}

void wait_for_other_members(group_state& group) noexcept {
  if (group.size() == 0) return;
  group_wait wait(group, std::max(group.members_running_here(), group.members_on_owning_context()));
  wait.may_throw = false;
  wait.describe_destroyed = [&group] { return group.identify(); };
  std::ignore = wait_for(wait);
}

}  // namespace millrace::detail
