// Opening and closing a group, and the ways in for its members.

#include <millrace/detail/group_base.hpp>

#include "runtime/strand_state.hpp"
#include "runtime/turns.hpp"
#include "tasks/outcomes.hpp"
#include "tasks/task_frame.hpp"
#include "wait/group_wait.hpp"

#include <millrace/detail/stop_callback.hpp>
#include <millrace/this_task.hpp>

#include <algorithm>
#include <boost/system/system_error.hpp>
#include <optional>
#include <stdexcept>
#include <stop_token>
#include <system_error>
#include <utility>

namespace millrace::detail {

struct cancel_group {
  void operator()() const noexcept { cancel_members(group); }
  std::weak_ptr<group_state> group;
};

namespace {

/// The function of a task that never runs. Its deadline destroys it, which cancels the group.
class timeout_alarm {
 public:
  explicit timeout_alarm(std::weak_ptr<group_state> group) noexcept : cancel_{std::move(group)} {}
  timeout_alarm(timeout_alarm&&) noexcept = default;
  timeout_alarm& operator=(timeout_alarm&&) = delete;
  ~timeout_alarm() { cancel_(); }
  void operator()() const noexcept {}

 private:
  cancel_group cancel_;
};

/// Whether this thread is inside a member of one of the pool's groups.
bool inside_member(const pool_core& pool) noexcept {
  for (const task_frame* frame = this_task_context().frame; frame != nullptr; frame = frame->outer) {
    if (is_member(pool, frame->record)) return true;
  }
  return false;
}

group_state::settings settings_for(pool_core& pool, group_options& options, std::source_location origin) {
  group_state::settings fixed{&pool, pool.clock(), std::move(options.name), std::move(options.tenant),
                              never, origin};
  if (options.timeout) {
    fixed.deadline = after(pool.clock().now(), std::max(*options.timeout, std::chrono::nanoseconds::zero()));
  }
  const task_frame* frame = this_task_context().frame;
  const record_extras* parent =
      frame != nullptr && frame->record != nullptr ? frame->record->extras_if_any() : nullptr;
  if (parent == nullptr) return fixed;
  if (fixed.tenant.empty()) fixed.tenant = parent->options.tenant;
  if (frame->pool != nullptr && frame->pool->clock().source() == pool.clock().source()) {
    fixed.deadline = std::min(fixed.deadline, this_task::deadline().value_or(never));
  }
  return fixed;
}

/// Whether a record that has been in a pool, where another thread may end it at any moment, can be a member.
bool can_join_again(const task_record& returned, const group_state& group) noexcept {
  const record_extras* extras = returned.extras_if_any();
  return extras != nullptr && (!extras->member.group || extras->member.group.get() == &group);
}

/// Makes `work` a task that becomes a member as it is prepared.
void assign_to(const std::shared_ptr<group_state>& group, task& work) {
  const task_record* given = task_access::record(work);
  if (given == nullptr || (given->cancellable && !can_join_again(*given, *group))) {
    const record_extras* inner = given != nullptr ? given->extras_if_any() : nullptr;
    task_options options = inner != nullptr ? inner->options : task_options();
    const auto origin = work.origin();
    work = make_recorded_task<void>(std::move(work), origin);
    if (inner != nullptr) task_access::record(work)->set_options(std::move(options));
  }
  task_record& record = *task_access::record(work);
  record_extras& extras = record.extras();
  const auto inherit = [&fixed = group->fixed()](task_options& options) {
    if (options.name.empty()) options.name = fixed.name;
    if (options.tenant.empty()) options.tenant = fixed.tenant;
  };
  if (record.cancellable) {
    task_options options = extras.options;
    inherit(options);
    record.set_options(std::move(options));
  } else {
    inherit(extras.options);
  }
  if (!extras.member.group) extras.member.group = group;
  extras.member.is_member.store(true, release);
}

}  // namespace

/// What ties an open group to its pool and to the task that made it.
struct group_base::ties : recycled {
  explicit ties(pool_core& host) noexcept : pool(host) {
    work_started(pool);
    if (!runs_on_this_thread(pool)) pool.outside_groups().add(listed);
  }
  ties(const ties&) = delete;
  ties& operator=(const ties&) = delete;
  ~ties() {
    if (task_record* record = task_access::record(alarm)) {
      pool.task_deadlines().remove(record->extras_if_any()->expiry);
    }
    if (pool.outside_groups().remove(listed)) work_finished(pool);
  }

  void set_alarm(const std::shared_ptr<group_state>& group) {
    try {
      if (pool.deadlines().pending(recurring_check::deadlines) == never) pool.deadlines().start();
    } catch (const std::system_error&) {
      std::rethrow_exception(error_of(drop_reason::no_thread, pool.describe()));
    }
    task made = make_recorded_task<void>(timeout_alarm(group), {});
    task_record& record = *task_access::record(made);
    pool.task_deadlines().add(record.extras().expiry, record, group->fixed().deadline);
    alarm = std::move(made);
    pool.deadlines().request(recurring_check::deadlines, group->fixed().deadline);
  }

  pool_core& pool;
  open_groups::entry listed;
  task alarm;
  std::optional<stop_callback<cancel_group>> parent;
};

group_base::group_base(pool_core& pool, group_options options, std::source_location origin) {
  if (options.max_running == 0) throw std::invalid_argument("millrace: max_running must be at least 1");
  check_length("tenant", options.tenant);
  pool.home().check();
  core_.pool = pool.shared_from_this();
  auto made = std::make_unique<ties>(pool);
  if (!pool.outstanding().is_open() && (pool.signalled(signal::stopping) || !inside_member(pool))) {
    std::rethrow_exception(error_of(drop_reason::shut_down, pool.describe()));
  }
  core_.state = std::allocate_shared<group_state>(cell_allocator<group_state>(),
                                                  settings_for(pool, options, origin), options.max_running);
  if (core_.state->fixed().deadline != never) made->set_alarm(core_.state);
  made->parent.emplace(this_task::stop_token(), cancel_group{core_.state});
  ties_ = std::move(made);
}

group_base::~group_base() {
  if (core_.pool->home().in_forked_child()) {
    static_cast<void>(ties_.release());  // NOLINT(bugprone-unused-return-value): as the pool is left behind.
    return;
  }
  group_state& group = *core_.state;
  group.cancel();
  wait_for_other_members(group);
  if (const std::exception_ptr failure = group.unheard_failure()) core_.pool->report(failure);
}

void group_base::join() {
  core_.pool->home().check();
  group_state& group = *core_.state;
  if (group.members_running_here() != 0) {
    throw boost::system::system_error(errc::would_deadlock, "millrace: a member cannot join its own group");
  }
  if (const std::exception_ptr deadlock = wait_for_members(group)) std::rethrow_exception(deadlock);
  if (const std::exception_ptr error = group.outcome()) std::rethrow_exception(error);
}

void group_base::cancel() noexcept { cancel_members(core_.state); }

void cancel_members(const std::weak_ptr<group_state>& group) noexcept {
  // Owned here, since a member that this ends may destroy the group.
  if (const auto live = group.lock()) live->cancel();
}

void join_and_notify(const group_core& group, std::shared_ptr<join_callback> joined) {
  group.pool->home().check();
  if (strand_coroutine* coroutine = current_coroutine()) coroutine->note_awaited({.group = group.state});
  group.state->when_empty(std::move(joined));
}

void submit_task(const group_core& group, task&& work, submit_mode mode, time_point cancel_at) {
  assign_to(group.state, work);
  submit_task(*group.pool, std::move(work), mode, cancel_at);
}

error_code try_submit_task(const group_core& group, task& work) {
  if (!work) throw_empty_function();
  assign_to(group.state, work);
  const error_code refusal = try_submit_task(*group.pool, work);
  if (refusal) leave_group(*task_access::record(work));
  return refusal;
}

error_code try_submit_task(const group_core& group, task_maker maker) {
  if (group.pool->decorator()) {
    task work = maker.make(maker.context);
    return try_submit_task(group, work);
  }
  task_options none;
  task_options& options = maker.options != nullptr ? *maker.options : none;
  if (options.tenant.empty()) options.tenant = group.state->fixed().tenant;
  auto make = [&] {
    task work = maker.make(maker.context);
    assign_to(group.state, work);
    return work;
  };
  return try_submit_task(*group.pool,
                         {[](void* context) { return (*static_cast<decltype(make)*>(context))(); }, &make,
                          maker.is_coroutine, &options, group.state.get()});
}

void submit_when_room(const group_core& group, task work,
                      const std::shared_ptr<completion_callback>& admitted) {
  assign_to(group.state, work);
  submit_when_room(*group.pool, std::move(work), admitted);
}

}  // namespace millrace::detail
