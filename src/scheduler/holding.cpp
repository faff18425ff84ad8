// The scheduler's events for tasks that a key, a group or a tenant may hold back.

#include "scheduler/scheduler.hpp"

#include <algorithm>
#include <new>
#include <utility>

namespace millrace::detail {

room_view scheduler::room() const noexcept {
  return {config_.queue_capacity, queues_.tasks().size(), held_.size() + places_for_replacements_,
          counts().idle()};
}

void scheduler::update_queue_limit() noexcept {
  const std::size_t limit = queue_limit(config_.queue_capacity, held_.size() + places_for_replacements_);
  if (std::exchange(queue_limit_, limit) != limit) queues_.tasks().set_limit(limit);
}

/// Past a shutdown the queue is closed, so nobody takes a place without this lock.
bool scheduler::reserve_place(const permit_request& request, const admission_view& view,
                              bool may_run) noexcept {
  run_queue& tasks = queues_.tasks();
  const std::ptrdiff_t allowance = queue_allowance(view, limits());
  if (!request.replaces && state() == run_state::running) return tasks.try_reserve(allowance);
  const room_view now{config_.queue_capacity, tasks.synced_size(), held_.size(), counts().idle()};
  const bool fits = request.replaces ? replacement_fits(now, request.overdraft, may_run)
                                     : run_queue::has_room(now.queued, queue_limit_, allowance);
  if (fits) tasks.force_reserve();
  return fits;
}

turn_decision scheduler::decide(const task_turn& turn, bool replaces) const noexcept {
  const limit_views limits = held_.view_for(turn);
  // The size of the queue is costly to read, and most keys are free.
  const bool room_matters = std::ranges::any_of(limits, [](const limit_view& limit) {
    return !limit.has_free_turn || limit.most_waiting != unbounded || limit.leaves_room;
  });
  return decide_turn(limits, room_matters ? room() : room_view{.capacity = unbounded}, replaces);
}

admission_result scheduler::request_turn(const permit_request& request, task_turn& turn,
                                         admission_view view) noexcept {
  try {
    held_.bind(turn);
  } catch (const std::bad_alloc&) {
    return {admission::saturated};
  }
  const turn_decision decision = decide(turn, request.replaces);
  const bool refused = decision.refused_by != no_limit;
  admission_result result{view.steady ? admission::saturated : admission::retry};
  if (decision.held_at == no_limit && (!refused || decision.new_worker_would_do)) {
    view.queue_full = refused;
    result = request_place(request, view);
    if (result.verdict == admission::queue) held_.enter(turn, 0);
  } else if (lacks_coroutine_permit(view)) {
    result.verdict = admission::saturated;
  } else if (!refused && reserve_place(request, view, false)) {
    // The reservation keeps the place from a submitter that takes no lock, until the queue's limit does.
    held_.enter(turn, queues_.tasks().pushed());
    update_queue_limit();
    queues_.tasks().unreserve();
    if (request.is_coroutine) coroutines_.take_permit();
    result.verdict = admission::hold;
  }
  if (turn.stage == turn_stage::outside) end_turn(turn);
  // A controller that sleeps must hear of the task.
  changed_nothing_ = result.verdict == admission::queue && !request.for_waiter && !awaits_backlog();
  return result;
}

bool scheduler::take_turn_now(task_turn& turn, bool may_borrow) noexcept {
  try {
    held_.bind(turn);
  } catch (const std::bad_alloc&) {
    return false;
  }
  const std::size_t lacking = held_tasks::first_without_turn(turn);
  task_turn* lender =
      may_borrow && lacking == by_tenant ? lender_on_this_thread(*turn.limits[by_tenant]) : nullptr;
  if ((lacking != no_limit && lender == nullptr) || held_tasks::follows_producer_of_key(turn)) {
    if (turn.stage == turn_stage::outside) end_turn(turn);
    return false;
  }
  if (lender != nullptr) held_.lend_tenants_turn(*lender, turn);
  return held_.enter(turn, 0);
}

bool scheduler::hold(task_record& record, task_turn& turn, task_owner& owner) noexcept {
  if (!record.attach(owner, task_location::held)) return false;
  ++held_arrivals_;
  turn_chain released;
  held_.fill(turn, record, state() < run_state::stop, released);
  changed_nothing_ = released.empty();
  send_to_queue(released);
  return true;
}

void scheduler::send_to_queue(turn_chain released) noexcept {
  while (task_turn* turn = released.pop()) {
    const at_back_of_queue back;
    queues_.tasks().force_reserve();
    ++held_departures_;
    if (spares_.tasks_stand) give_to_spare(*turn);
    effects_.released.push(*turn);
  }
  update_queue_limit();
}

void scheduler::end_turn(task_turn& turn, std::chrono::nanoseconds ran) noexcept {
  const bool had_entered = turn.stage != turn_stage::outside;
  turn_chain released;
  held_.end(turn, ran, state() < run_state::stop, released);
  if (!had_entered) return;
  send_to_queue(released);
  wants_admission_ = wants_admission_ || !waiters_.empty();
}

void scheduler::turn_began(task_turn& turn) noexcept {
  held_.note_change(turn.limits[by_key]);
  wants_admission_ = true;
}

void scheduler::turn_ended(task_turn& turn, std::chrono::nanoseconds ran) noexcept {
  const std::size_t held_before = held_.size();
  end_turn(turn, ran);
  changed_nothing_ = held_.size() == held_before && waiters_.empty();
}

void scheduler::tenants_turn_ended(task_turn& turn, std::chrono::nanoseconds ran) noexcept {
  turn_chain released;
  held_.leave_tenant(turn, ran, state() < run_state::stop, released);
  send_to_queue(released);
  wants_admission_ = true;
}

bool scheduler::withdraw_held(task_record& record) noexcept {
  task_turn* turn = turn_of(&record);
  if (turn == nullptr || turn->stage != turn_stage::held) return false;
  end_turn(*turn);
  return true;
}

task scheduler::pop_held() noexcept {
  task_turn* oldest = held_.oldest();
  task_record* record = oldest != nullptr ? oldest->record.load(relaxed) : nullptr;
  if (record == nullptr) return {};
  end_turn(*oldest);
  return task_of(*record);
}

std::uint64_t scheduler::tasks_accepted() const noexcept {
  // A task that has been released is missing from the sum until the queue has it.
  accepted_so_far_ = std::max(accepted_so_far_, queues_.tasks().pushed() + held_arrivals_ - held_departures_);
  return accepted_so_far_;
}

eviction_plan scheduler::plan_eviction(task_turn* turn, bool is_coroutine) noexcept {
  if (state() >= run_state::stop || (is_coroutine && coroutines_.free_permits() == 0)) return {};
  if (!unlocked_.takers.steady()) return {.retry = true};
  eviction_plan plan;
  try {
    if (turn != nullptr) held_.bind(*turn);
    plan = choose_victim(turn);
  } catch (const std::bad_alloc&) {
    return {};
  }
  if (turn != nullptr) end_turn(*turn);
  if (!plan.victim && !plan.from_queue) return plan;
  plan.overdraft = excess(held_.size() + room().queued_without_worker(), config_.queue_capacity);
  ++places_for_replacements_;
  update_queue_limit();
  return plan;
}

eviction_plan scheduler::choose_victim(const task_turn* turn) const noexcept {
  const room_view now = room();
  const bool queue_has_one = now.queued_without_worker() != 0;
  if (turn != nullptr) {
    const limit_views limits = held_.view_for(*turn);
    if (is_at_its_bound(limits[by_key], now)) return {held_tasks::oldest_of_key(*turn->limits[by_key])};
    if (is_at_its_bound(limits[by_tenant], now))
      return {held_.oldest_of_tenant(turn->limits[by_tenant], queue_has_one)};
  }
  if (!queue_has_one && held_.size() == 0) return {};
  if (queues_.fair() != nullptr) return {held_.oldest_of_tenant(nullptr, queue_has_one)};

  const task_turn* oldest = held_.oldest_waiting();
  task_record* record = oldest != nullptr ? oldest->record.load(relaxed) : nullptr;
  const bool held_longest = record != nullptr && oldest->arrival + now.queued <= queues_.tasks().pushed();
  if (queue_has_one && !held_longest) return {.from_queue = true};
  return {record != nullptr ? record_ptr(*record) : record_ptr()};
}

void scheduler::give_up_replacement() noexcept {
  --places_for_replacements_;
  update_queue_limit();
  wants_admission_ = true;
  changed_nothing_ = false;
}

bool scheduler::grows_for_waiters() const noexcept {
  const std::size_t most = leaves_growth_to_controller(limits())
                               ? std::max<std::size_t>(limits().core_threads, 1)
                               : config_.max_threads;
  // After a failed start they wait for the workers that there are. With none, each must try for itself.
  return counts().counted() < most && (!last_start_failed_ || counts().counted() == 0);
}

/// The limit that keeps a waiting producer out whatever else happens, or `no_limit`.
std::size_t scheduler::limit_in_the_way(const task_turn& turn) const noexcept {
  const turn_decision decision = decide(turn, false);
  return decision.new_worker_would_do && grows_for_waiters() ? no_limit : decision.refused_by;
}

bool scheduler::set_aside_if_refused(task_turn* turn) noexcept {
  const std::size_t kind = turn != nullptr ? limit_in_the_way(*turn) : no_limit;
  if (kind == no_limit) return false;
  held_.set_aside(*turn, kind);
  waiters_.set_aside(turn->arrival);
  return true;
}

/// Puts back in line the producers that the limit that set them aside would now let in, up to the first that
/// can be tried. One at a time, since a single free place would otherwise recall them all. True if it did.
bool scheduler::recall_waiter() noexcept {
  if (waiters_.in_line() == waiters_.size()) return false;
  const room_view now = room();
  const bool has_room = now.free_places() != 0 || now.queued < now.idle_workers || grows_for_waiters();
  const auto judge = [&](const task_turn& turn, const run_limit& limit) {
    const std::size_t kind = limit_in_the_way(turn);
    if (kind == no_limit || turn.limits[kind] != &limit) return recall_verdict::recall;
    return kind == by_key && refuses_whatever_the_room(held_.view_for(turn)[by_key], now)
               ? recall_verdict::waits_for_its_key
               : recall_verdict::waits_for_room;
  };
  while (task_turn* turn = held_.next_to_recall(has_room, judge)) {
    held_.stop_setting_aside(*turn);
    waiters_.recall(turn->arrival, turn->is_coroutine);
    if (!turn->is_coroutine || coroutines_.free_permits() != 0) return true;
  }
  return false;
}

}  // namespace millrace::detail
