// Opening, joining and closing a group.

#include "asio_support/strand_state.hpp"
#include "core/pool/outstanding_work.hpp"
#include "core/task/outcomes.hpp"
#include "groups/group_wait.hpp"
#include "groups/open_groups.hpp"
#include "groups/request_inheritance.hpp"

#include <boost/system/system_error.hpp>

#include <algorithm>
#include <chrono>
#include <exception>
#include <memory>
#include <optional>
#include <source_location>
#include <stdexcept>
#include <system_error>
#include <utility>

namespace millrace::detail {

/// Passes a stop request on to a group from the task that made it.
class cancel_group {
 public:
  explicit cancel_group(std::weak_ptr<group_state> group) noexcept : group_(std::move(group)) {
    const task_context& context = this_task_context();
    if (context.jobs_run == nullptr || running_record() != nullptr) return;
    jobs_run_ = context.jobs_run;
    makers_job_ = jobs_run_->load(relaxed);
  }

  void operator()() const noexcept {
    if (jobs_run_ == nullptr || jobs_run_->load(relaxed) == makers_job_) cancel_members(group_);
  }

 private:
  std::weak_ptr<group_state> group_;
  // A job that has no record has its pool's token, which outlasts it.
  const atomic<std::uint64_t>* jobs_run_ = nullptr;
  std::uint64_t makers_job_ = 0;
};

namespace {

/// Whether this thread is inside a member of one of the pool's groups.
bool inside_member(const pool_core& pool) noexcept {
  for (const task_frame* frame = this_task_context().frame; frame != nullptr; frame = frame->outer) {
    const group_state* group = group_of(frame->record);
    if (group != nullptr && group->fixed().pool == &pool) return true;
  }
  return false;
}

group_state::settings settings_for(pool_core& pool, group_options& options, std::source_location origin) {
  group_state::settings fixed{
      &pool, pool.weak_from_this(), pool.clock(), std::move(options.name), std::move(options.tenant), never,
      origin};
  fixed.makers_stop = this_task::stop_token();
  if (options.timeout) {
    fixed.deadline = after(pool.clock().now(), std::max(*options.timeout, std::chrono::nanoseconds::zero()));
  }
  const task_record* maker = running_record();
  if (options_of(maker) == nullptr) return fixed;
  if (fixed.tenant.empty()) fixed.tenant = options_of(maker)->tenant;
  if (!shares_clock_with_this_task(pool)) return fixed;
  const membership* member = hook_of<membership>(*maker);
  const task_hook* inherited = hook_of<inherited_deadline>(*maker);
  for_each_hook(*maker, [&](const task_hook& hook) {
    if (&hook == inherited) {
      fixed.inherited_deadline = std::min(fixed.inherited_deadline, hook.deadline());
    } else if (&hook != member) {
      fixed.makers_deadline = std::min(fixed.makers_deadline, hook.deadline());
    } else if (hook.deadline() != never) {
      fixed.makers_group = member->group;
      fixed.inherited_deadline =
          std::min(fixed.inherited_deadline, member->group->fixed().inherited_deadline);
    }
  });
  return fixed;
}

}  // namespace

/// What ties an open group to its pool and to the task that made it.
struct group_base::ties : recycled {
  explicit ties(pool_core& host) noexcept : pool(host) {
    begin_work(pool);
    if (!runs_on_this_thread(pool)) service_of<open_groups>(pool).add(listed);
  }
  ties(const ties&) = delete;
  ties& operator=(const ties&) = delete;
  ~ties() {
    pool.timers().cancel(timeout);
    if (service_of<open_groups>(pool).remove(listed)) end_work(pool);
  }

  void set_timeout(const std::shared_ptr<group_state>& group) {
    const auto expire = [timed = std::weak_ptr(group)] {
      if (const auto live = timed.lock()) live->time_out();
    };
    try {
      timeout = pool.timers().set_alarm(group->fixed().deadline, expire, timer_clock::pool);
    } catch (const std::system_error&) {
      std::rethrow_exception(error_of(drop_reason::no_thread, pool.describe()));
    }
  }

  pool_core& pool;
  open_groups::entry listed;
  alarm_ptr timeout;
  std::optional<stop_callback<cancel_group>> parent;
};

group_base::group_base(pool_core& pool, group_options options, std::source_location origin) {
  if (options.max_running == 0) throw std::invalid_argument("millrace: max_running must be at least 1");
  check_length("tenant", options.tenant);
  pool.process().check();
  core_.pool = pool.shared_from_this();
  auto made = std::make_unique<ties>(pool);
  if (!pool.outstanding().is_open() && (pool.signalled(signal::stopping) || !inside_member(pool))) {
    std::rethrow_exception(error_of(drop_reason::shut_down, pool.describe()));
  }
  core_.state = std::allocate_shared<group_state>(cell_allocator<group_state>(),
                                                  settings_for(pool, options, origin), options.max_running);
  if (core_.state->fixed().deadline != never) made->set_timeout(core_.state);
  made->parent.emplace(core_.state->fixed().makers_stop, cancel_group(core_.state));
  ties_ = std::move(made);
}

group_base::~group_base() {
  if (core_.pool->process().left_in_parent()) {
    static_cast<void>(ties_.release());  // NOLINT(bugprone-unused-return-value): as the pool is left behind.
    return;
  }
  group_state& group = *core_.state;
  group.cancel();
  wait_for_other_members(group);
  if (const std::exception_ptr failure = group.unheard_failure()) core_.pool->report(failure);
}

void group_base::join() {
  core_.pool->process().check();
  group_state& group = *core_.state;
  if (group.members_running_here() != 0) {
    throw boost::system::system_error(errc::would_deadlock, "millrace: a member cannot join its own group");
  }
  if (const std::exception_ptr deadlock = wait_for_members(group)) std::rethrow_exception(deadlock);
  if (const std::exception_ptr error = group.outcome()) std::rethrow_exception(error);
}

void group_base::cancel() noexcept { cancel_members(core_.state); }

void cancel_members(const std::weak_ptr<group_state>& group) noexcept {
  // Hold a reference, since cancelling a member may destroy the group.
  if (const auto live = group.lock()) live->cancel();
}

std::exception_ptr cancel_for_exception(const group_core& group, std::exception_ptr error) noexcept {
  group.state->cancel();
  if (is_aborted(error)) {
    std::exception_ptr cause = group.state->outcome();
    return is_aborted(cause) ? error : cause;
  }
  if (const std::exception_ptr failure = group.state->unheard_failure()) group.pool->report(failure);
  return error;
}

void note_owning_context(const group_core& group, const void* context) noexcept {
  group.state->owning_context = context;
}

void join_and_notify(const group_core& group, std::shared_ptr<join_callback> joined, await_role role) {
  group.pool->process().check();
  if (strand_coroutine* coroutine = current_coroutine())
    coroutine->note_awaited({.group = group.state, .role = role});
  group.state->when_empty(std::move(joined));
}

}  // namespace millrace::detail
