// Submitting the members of a group.

#include "core/pool/dropping.hpp"
#include "core/pool/submission.hpp"
#include "core/task/outcomes.hpp"
#include "groups/group_state.hpp"

#include <exception>
#include <memory>
#include <string>
#include <utility>

namespace millrace::detail {
namespace {

/// Keeps a drain from completing while a member is on its way in. False if the group is draining, and this
/// thread is inside none of its members.
class submission_scope {
 public:
  explicit submission_scope(const group_core& group) noexcept
      : counted_(group.state->begin_submission() ? group.state : nullptr),
        is_let_in_(counted_ || group.state->members_running_here() != 0) {}
  submission_scope(const submission_scope&) = delete;
  submission_scope& operator=(const submission_scope&) = delete;
  ~submission_scope() {
    if (counted_) counted_->end_submission();
  }

  explicit operator bool() const noexcept { return is_let_in_; }

  /// For a submitter that is told why its task would not run.
  [[nodiscard]] error_code refusal(const group_core& group) const noexcept {
    if (!is_let_in_) return errc::shut_down;
    const error_code over = group.state->refusal();
    // A pool that stops cancels its groups, and is then the better reason.
    return over && group.pool->signalled(signal::stopping) ? code_of(drop_reason::shut_down) : over;
  }

 private:
  const std::shared_ptr<group_state> counted_;  // Owned, since the new member may destroy the group.
  const bool is_let_in_;
};

/// No rejection policy applies, since the pool has refused nothing.
void refuse_while_draining(const group_core& group, task work, submit_mode mode) {
  const auto cause =
      std::make_shared<const std::string>("millrace: " + group.state->identify() + " is draining");
  const std::exception_ptr error = error_of(drop_reason::shut_down, cause);
  fail_submission(*group.pool, std::move(work), error);
  if (mode != submit_mode::token) std::rethrow_exception(error);
}

/// Whether a record that has been in a pool, and that another thread may end at any moment, can join `group`.
bool can_join_again(const task_record& returned, const group_state& group) noexcept {
  const membership* before = hook_of<membership>(returned);
  return returned.extras_if_any() != nullptr && (before == nullptr || before->group.get() == &group);
}

/// Makes `work` a task that becomes a member as it is prepared.
void assign_to(const std::shared_ptr<group_state>& group, task& work) {
  const task_record* given = task_access::record(work);
  if (given == nullptr || (given->is_exposed && !can_join_again(*given, *group))) {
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
  if (record.is_exposed) {
    task_options options = extras.options;
    inherit(options);
    record.set_options(std::move(options));
  } else {
    inherit(extras.options);
  }
  ensure_hook<membership>(record, record, group).renew();
}

error_code try_submit_member(const group_core& group, task& work) {
  assign_to(group.state, work);
  task_record& record = *task_access::record(work);
  const error_code refusal = try_submit_task(*group.pool, work);
  if (refusal) known_hook<membership>(record).handed_back(record);
  return refusal;
}

}  // namespace

void submit_task(const group_core& group, task&& work, submit_mode mode, time_point cancel_at) {
  const submission_scope submitting(group);
  if (!submitting) return refuse_while_draining(group, std::move(work), mode);
  assign_to(group.state, work);
  submit_task(*group.pool, std::move(work), mode, cancel_at);
}

void spawn_task(const group_core& group, task&& work, const void* context) {
  // An accept loop would otherwise drop every later client, and never reach a join.
  if (const std::exception_ptr failure = group.state->failure()) std::rethrow_exception(failure);
  const submission_scope submitting(group);
  if (!submitting) return refuse_while_draining(group, std::move(work), submit_mode::posting);
  assign_to(group.state, work);
  known_hook<membership>(*task_access::record(work)).context = context;
  launch_or_submit(*group.pool, std::move(work));
}

error_code try_submit_task(const group_core& group, task& work) {
  if (!work) throw_empty_function();
  const submission_scope submitting(group);
  const error_code over = submitting.refusal(group);
  return over ? over : try_submit_member(group, work);
}

error_code try_submit_task(const group_core& group, task_maker maker) {
  const submission_scope submitting(group);
  if (const error_code over = submitting.refusal(group)) return over;
  if (group.pool->decorator()) {
    task work = maker.make(maker.context);
    return try_submit_member(group, work);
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
                          maker.is_resumable, &options, group.state->own_gate(), true});
}

void submit_when_room(const group_core& group, task work,
                      const std::shared_ptr<completion_callback>& admitted) {
  const submission_scope submitting(group);
  if (const error_code over = submitting.refusal(group)) {
    if (task_record* record = task_access::record(work)) record->cancel();
    work = {};
    return admitted->deliver(over);
  }
  assign_to(group.state, work);
  submit_when_room(*group.pool, std::move(work), admitted);
}

}  // namespace millrace::detail
