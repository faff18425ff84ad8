#include "scheduler/held_tasks.hpp"

#include <algorithm>

namespace millrace::detail {
namespace {

bool may_pass(const task_turn& turn, std::size_t kind) noexcept {
  const run_limit* limit = turn.limits[kind];
  if (limit == nullptr || (kind == by_tenant && turn.lender != nullptr)) return true;
  return limit->running < limit->most_running && limit->line.empty();
}

void forget_need(task_turn& turn) noexcept {
  if (std::exchange(turn.is_needed, false)) --turn.limits[turn.limits_passed]->needed_in_line;
}

void pass(task_turn& turn) noexcept {
  forget_need(turn);
  const std::size_t kind = turn.limits_passed++;
  run_limit* limit = turn.limits[kind];
  if (limit == nullptr || (kind == by_tenant && turn.lender != nullptr)) return;
  ++limit->running;
  if (limit->most_running != unbounded) limit->passed.push_back(turn.in_limit[kind], turn);
}

record_ptr<> record_if_waiting(const task_turn* turn) noexcept {
  task_record* record = turn != nullptr ? turn->record.load(acquire) : nullptr;
  return record != nullptr && record->waiting() ? record_ptr(*record) : record_ptr();
}

}  // namespace

held_tasks::held_tasks(std::size_t max_per_key, fair_queue* fair) : max_per_key_(max_per_key), fair_(fair) {
  if (fair == nullptr) return;
  for (const auto& [name, weight] : fair->options().weights) {
    tenant_limit& tenant = find_tenant(name);
    tenant.account.weight = weight;
    tenant.has_weight = true;
  }
}

held_tasks::tenant_limit& held_tasks::find_tenant(const std::string& name) {
  const auto [tenant, is_new] = tenants_.find_or_add(name);
  if (is_new) {
    tenant.most_running = fair_->options().max_running;
    tenant.account.totals = &fair_->totals_of(name);
  }
  return tenant;
}

void held_tasks::bind(task_turn& turn) {
  if (turn.stage != turn_stage::outside || turn.limits != decltype(turn.limits){}) return;
  const auto use = [&turn](std::size_t kind, run_limit& limit) {
    turn.limits[kind] = &limit;
    ++limit.users;
  };
  if (turn.key != nullptr) {
    run_limit& key = keys_.find_or_add(*turn.key).first;
    key.most_running = 1;
    use(by_key, key);
  }
  if (turn.tenant != nullptr) {
    try {
      tenant_limit& tenant = find_tenant(*turn.tenant);
      turn.account = &tenant.account;
      use(by_tenant, tenant);
    } catch (...) {
      if (turn.key != nullptr) unbind(turn, by_key);
      throw;
    }
  }
  if (turn.group != nullptr) use(by_group, *turn.group);
}

void held_tasks::unbind(task_turn& turn, std::size_t kind) noexcept {
  run_limit& limit = *std::exchange(turn.limits[kind], nullptr);
  if (--limit.users != 0) return note_change(&limit);
  if (kind == by_key) keys_.erase(static_cast<named_limit&>(limit));
  if (kind == by_tenant && !static_cast<tenant_limit&>(limit).has_weight)
    tenants_.erase(static_cast<tenant_limit&>(limit));
}

bool held_tasks::follows_producer_of_key(const task_turn& turn) noexcept {
  const run_limit* key = turn.limits[by_key];
  return key != nullptr && !key->producers.empty() && key->producers.front() != &turn;
}

std::size_t held_tasks::first_without_turn(const task_turn& turn) noexcept {
  std::size_t kind = 0;
  while (kind != no_limit && may_pass(turn, kind)) ++kind;
  return kind;
}

limit_views held_tasks::view_for(const task_turn& turn) const noexcept {
  limit_views views;
  for (std::size_t kind = 0; kind < limit_kinds; ++kind) {
    const run_limit* limit = turn.limits[kind];
    if (limit == nullptr) continue;
    const task_turn* first_aside = limit->set_aside.front();
    views[kind] = {.has_free_turn = may_pass(turn, kind),
                   .queued = limit->queued.load(),
                   .held = limit->held,
                   .producers_ahead = first_aside != nullptr && (turn.stage != turn_stage::producer ||
                                                                 first_aside->arrival < turn.arrival)};
  }
  if (turn.limits[by_key] != nullptr) {
    views[by_key].most_waiting = max_per_key_;
    views[by_key].producers_ahead = follows_producer_of_key(turn);
  }
  if (turn.limits[by_tenant] != nullptr) {
    views[by_tenant].most_waiting = fair_->options().max_queued.value_or(unbounded);
    views[by_tenant].leaves_room = !fair_->options().max_queued;
  }
  return views;
}

/// True if it has passed every limit. Otherwise it is now in the line of one.
bool held_tasks::advance(task_turn& turn) noexcept {
  while (turn.limits_passed != limit_kinds) {
    const std::size_t kind = turn.limits_passed;
    if (!may_pass(turn, kind)) {
      turn.limits[kind]->line.push_back(turn.in_limit[kind], turn);
      return false;
    }
    pass(turn);
  }
  return true;
}

bool held_tasks::enter(task_turn& turn, std::uint64_t arrival) noexcept {
  if (turn.stage == turn_stage::producer) stop_waiting(turn);
  if (advance(turn)) {
    release(turn);
    return true;
  }
  turn.stage = turn_stage::held;
  turn.arrival = arrival;
  held_.push_back(turn.in_order, turn);
  ++size_;
  for (run_limit* limit : turn.limits) {
    if (limit != nullptr) ++limit->held;
  }
  return false;
}

void held_tasks::mark_needed(task_turn& turn) noexcept {
  if (turn.stage == turn_stage::held && !std::exchange(turn.is_needed, true))
    ++turn.limits[turn.limits_passed]->needed_in_line;
}

bool held_tasks::is_ahead_of_needed(const task_turn& turn) noexcept {
  return std::ranges::any_of(
      turn.limits, [](const run_limit* limit) { return limit != nullptr && limit->needed_in_line != 0; });
}

void held_tasks::stop_holding(task_turn& turn) noexcept {
  forget_need(turn);
  turn.in_order.unlink();
  --size_;
  for (run_limit* limit : turn.limits) {
    if (limit != nullptr) --limit->held;
  }
  note_change(turn.limits[by_key]);
}

void held_tasks::release(task_turn& turn) noexcept {
  if (turn.stage == turn_stage::held) stop_holding(turn);
  turn.stage = turn_stage::released;
  if (!turn.is_coroutine) ++released_functions_;
  // Nothing else asks how many tasks of a key or group are queued.
  turn.counts_as_queued = fair_ != nullptr || max_per_key_ != unbounded;
  if (!turn.counts_as_queued) return;
  for (run_limit* limit : turn.limits) {
    if (limit != nullptr) limit->queued.fetch_add(1);
  }
}

void held_tasks::fill(task_turn& turn, task_record& record, bool may_release, turn_chain& released) noexcept {
  turn.record.store(&record, relaxed);
  if (turn.limits_passed != limit_kinds || !may_release) return;
  release(turn);
  released.push(turn);
}

void held_tasks::lend_tenants_turn(task_turn& lender, task_turn& turn) noexcept {
  lender.borrower = &turn;
  turn.lender = &lender;
  note_change(turn.limits[by_tenant]);
  if (turn.stage != turn_stage::held) return;
  turn.in_limit[by_tenant].unlink();
  pass(turn);
  release(turn);
}

/// Takes it out of its chain of loans. True if the turn stays with another task in that chain.
bool held_tasks::end_loans(task_turn& turn) noexcept {
  task_turn* lender = std::exchange(turn.lender, nullptr);
  task_turn* heir = std::exchange(turn.borrower, nullptr);
  if (lender != nullptr) lender->borrower = heir;
  if (heir != nullptr) heir->lender = lender;
  if (lender != nullptr) return true;
  if (heir == nullptr || heir->limits_passed != limit_kinds) return false;
  turn.limits[by_tenant]->passed.push_back(heir->in_limit[by_tenant], *heir);
  return true;
}

void held_tasks::leave(task_turn& turn, std::size_t kind, bool may_release, turn_chain& released) noexcept {
  run_limit* limit = turn.limits[kind];
  if (limit == nullptr) return;
  turn.in_limit[kind].unlink();
  const bool stays_taken = kind == by_tenant && end_loans(turn);
  const bool had_turn = kind < turn.limits_passed && !stays_taken;
  if (had_turn) --limit->running;
  if (task_turn* next = had_turn && may_release ? limit->line.front() : nullptr) {
    next->in_limit[kind].unlink();
    pass(*next);
    // One whose task has yet to be made stays held until fill().
    if (advance(*next) && next->record.load(relaxed) != nullptr) {
      release(*next);
      released.push(*next);
    }
  }
  unbind(turn, kind);
}

void held_tasks::leave_tenant(task_turn& turn, std::chrono::nanoseconds ran, bool may_release,
                              turn_chain& released) noexcept {
  const run_limit* tenant = turn.limits[by_tenant];
  if (tenant == nullptr) return;
  if (turn.stage == turn_stage::released || tenant->users == 1) fair_->settle(turn, ran, tenant->users == 1);
  leave(turn, by_tenant, may_release, released);
}

void held_tasks::end(task_turn& turn, std::chrono::nanoseconds ran, bool may_release,
                     turn_chain& released) noexcept {
  if (turn.stage == turn_stage::producer) stop_waiting(turn);
  if (turn.stage == turn_stage::held) stop_holding(turn);
  if (turn.stage == turn_stage::released && !turn.is_coroutine) --released_functions_;
  if (std::exchange(turn.counts_as_queued, false)) {
    for (run_limit* limit : turn.limits) {
      if (limit != nullptr) limit->queued.fetch_sub(1);
    }
  }
  // Last first, so that the next task of a key goes behind those that already wait for the later limits.
  leave_tenant(turn, ran, may_release, released);
  leave(turn, by_group, may_release, released);
  leave(turn, by_key, may_release, released);
  turn.stage = turn_stage::outside;
  turn.limits_passed = 0;
}

void held_tasks::add_producer(task_turn& turn, std::uint64_t ticket) noexcept {
  turn.stage = turn_stage::producer;
  turn.arrival = ticket;
  if (run_limit* key = turn.limits[by_key]) key->producers.push_back(turn.in_order, turn);
}

void held_tasks::set_aside(task_turn& turn, std::size_t kind) noexcept {
  run_limit& limit = *turn.limits[kind];
  limit.set_aside.insert(turn.in_limit[kind], turn,
                         [&turn](const task_turn& other) { return other.arrival > turn.arrival; });
  note_change(&limit);
}

void held_tasks::note_change(run_limit* limit) noexcept {
  if (limit == nullptr || limit->set_aside.empty()) return;
  limit->among_refusing.unlink();
  changed_.push_back(limit->among_refusing, *limit);
}

void held_tasks::stop_setting_aside(task_turn& turn) noexcept {
  for (std::size_t kind = 0; kind < limit_kinds; ++kind) {
    if (!turn.in_limit[kind].linked()) continue;
    turn.in_limit[kind].unlink();
    turn.limits[kind]->among_refusing.unlink();
    note_change(turn.limits[kind]);
  }
}

void held_tasks::stop_waiting(task_turn& turn) noexcept {
  stop_setting_aside(turn);
  turn.in_order.unlink();
  note_change(turn.limits[by_key]);
}

const task_turn* held_tasks::oldest_waiting() const noexcept {
  return held_.find([](const task_turn& turn) { return bool(record_if_waiting(&turn)); });
}

record_ptr<> held_tasks::oldest_of_key(const run_limit& key) noexcept {
  record_ptr<> oldest = record_if_waiting(key.passed.front());
  if (!oldest) key.line.find([&oldest](task_turn& turn) { return bool(oldest = record_if_waiting(&turn)); });
  return oldest;
}

record_ptr<> held_tasks::oldest_of_tenant(const run_limit* tenant, bool or_queued) const noexcept {
  if (tenant == nullptr) {
    std::size_t most = 0;
    tenants_.for_each([&](const run_limit& next) {
      const std::size_t waiting = next.held + (or_queued ? next.queued.load() : 0);
      if (waiting <= most) return;
      most = waiting;
      tenant = &next;
    });
    if (tenant == nullptr) return {};
  }
  record_ptr<> oldest;
  if (or_queued) oldest = fair_->oldest_of(static_cast<const tenant_limit*>(tenant)->account);
  if (oldest || tenant->held == 0) return oldest;
  held_.find([&](task_turn& turn) {
    return turn.limits[by_tenant] == tenant && bool(oldest = record_if_waiting(&turn));
  });
  return oldest;
}

std::vector<tenant_stats> held_tasks::tenants() const {
  std::vector<tenant_stats> rows;
  if (fair_ == nullptr) return rows;
  const auto add_row = [&](const std::string& name, unsigned weight) -> tenant_stats& {
    const tenant_totals& totals = fair_->totals_of(name);
    return rows.emplace_back(
        tenant_stats{.name = name,
                     .weight = weight,
                     .completed = totals.completed.get(),
                     .rejected = totals.rejected.get(),
                     .run_time = std::chrono::duration<double, std::nano>(totals.nanoseconds.get())});
  };
  const auto count = [](tenant_stats& row, const run_limit& tenant) {
    const std::size_t queued = tenant.queued.load();
    row.queued += tenant.held + queued;
    row.running += excess(tenant.running, queued);
  };
  for (const auto& [name, weight] : fair_->options().weights) {
    if (!name.empty()) count(add_row(name, weight), *tenants_.find(name));
  }
  tenant_stats& others = add_row({}, 1);
  tenants_.for_each([&](const tenant_limit& tenant) {
    if (!tenant.has_weight || tenant.name.empty()) count(others, tenant);
  });
  return rows;
}

}  // namespace millrace::detail
