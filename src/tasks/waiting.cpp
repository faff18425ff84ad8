// How a thread blocks on futures.

#include "sync/parker.hpp"
#include "sync/spin_governor.hpp"
#include "tasks/nesting.hpp"
#include "tasks/outcomes.hpp"
#include "tasks/record_extras.hpp"
#include "tasks/resting.hpp"
#include "tasks/running.hpp"
#include "tasks/task_frame.hpp"
#include "tasks/task_owner.hpp"

#include <millrace/detail/core_api.hpp>
#include <millrace/detail/first_success.hpp>
#include <millrace/future.hpp>

#include <algorithm>
#include <chrono>
#include <deque>
#include <mutex>
#include <stdexcept>
#include <utility>

namespace millrace::detail {
namespace {

class sleeper final : public record_listener, awaited_tasks {
 public:
  explicit sleeper(task_record& record) noexcept : record_(record) {}

  void on_ready(bool /*on_worker*/) override { parker_.unpark(); }

  /// After a successful listen(). False on timeout. Either way the record no longer refers to this.
  bool sleep(time_point real_deadline) noexcept {
    while (!park_for_tasks(parker_, *this, real_deadline)) {
      if (os::now() < real_deadline) continue;
      if (record_.forget(*this)) return false;
      parker_.park();
      break;
    }
    return true;
  }

 private:
  [[nodiscard]] bool pend_in(const task_owner& pool) const noexcept override {
    return record_.running_in(pool) && !record_.ready();
  }
  [[nodiscard]] bool include(const task_record& record) const noexcept override {
    return &record == &record_;
  }

  task_record& record_;
  parker parker_;
};

bool may_lack_turn(task_location location) noexcept {
  return location == task_location::held || location == task_location::waiter_queue;
}

/// Whether this thread is inside a task that counts toward its tenant's `max_running`.
bool has_limited_tenant() noexcept {
  for (const task_frame* frame = this_task_context().frame; frame != nullptr; frame = frame->outer) {
    const task_turn* turn = frame->runs_body ? turn_of(frame->record) : nullptr;
    const run_limit* tenant = turn != nullptr ? turn->limits[by_tenant] : nullptr;
    if (tenant != nullptr && tenant->most_running != unbounded) return true;
  }
  return false;
}

}  // namespace

time_point real_deadline(any_duration timeout, const char* argument) {
  return after(os::now(), timeout.checked(argument));
}

bool task_record::help(bool may_block) {
  task_owner* pool = this_task_context().pool;
  const bool deferred = caller_run::is_deferred(*this);
  task_location location{};
  if (!deferred) {
    if (pool == nullptr || is_series) return false;
    // Such a task is left to other workers, unless this thread's own turn may be what keeps them from it.
    const bool lends_turn = (may_block || is_coroutine) && has_limited_tenant();
    const std::lock_guard lock(guard_);
    const bool is_timed = extras_ && (extras_->options.timeout || extras_->options.deadline);
    if (owner_ != pool || (phase_ != phase::waiting && !(is_coroutine && phase_ == phase::running)))
      return false;
    if (is_coroutine ? !lends_turn || location_ == task_location::delay_queue
                     : is_timed && !(lends_turn && may_lack_turn(location_))) {
      return false;
    }
    location = location_;
  }
  if (!nested_run::fits()) {
    // Cancelled, since it may refer to the locals that the exception destroys.
    if ((location != task_location::queue && location != task_location::held) ||
        !drop(drop_reason::cancelled))
      return false;
    nested_run::throw_too_deep();
  }
  const nested_run nested;
  if (!deferred) return pool->run_awaited(*this, location, may_block);
  caller_run::run_deferred(*this);
  return true;
}

bool task_record::needs_own_turn() noexcept {
  if (this_task_context().frame == nullptr) return false;
  std::unique_lock lock(guard_);
  if (phase_ != phase::waiting || owner_ == nullptr || !may_lack_turn(location_)) return false;
  const std::shared_ptr<task_owner> pool = owner_->pin();
  lock.unlock();
  return pool && pool->needs_own_turn(*this);
}

void task_record::wait() {
  if (ready()) return;
  if (left_in_parent()) {
    throw std::logic_error("millrace: this task was submitted before fork(), and ends only in the parent");
  }
  help(true);
  if (needs_own_turn() && drop(drop_reason::cancelled)) throw_needs_own_turn();
  wait_until(never);
}

bool task_record::wait_for(time_point real_deadline) {
  if (!ready() && caller_run::is_deferred(*this)) help();
  return wait_until(real_deadline);
}

bool task_record::wait_until(time_point real_deadline) noexcept {
  if (ready()) return true;
  if (real_deadline != never && os::now() >= real_deadline) return false;
  spin_governor& governor = per_thread<spin_governor>();
  if (governor.allows_spin() && governor.spin([this] { return ready(); })) return true;
  give_up_callers_turns();
  const blocking_scope blocked(blocked_in::library);
  sleeper listener(*this);
  return !listen(listener) || listener.sleep(real_deadline);
}

struct first_success::state final : awaited_tasks {
  static constexpr std::size_t nobody = SIZE_MAX;

  class entry final : public record_listener {
   public:
    entry(state& all, task_record& watched, std::size_t index) noexcept
        : record_(&watched), all_(&all), index_(index), listening_(watched.listen(*this)) {
      if (!listening_) all.task_ended(watched, index);
    }
    entry(const entry&) = delete;
    entry& operator=(const entry&) = delete;
    ~entry() {
      if (listening_ && !record_->forget(*this)) told_.park();
    }

    void on_ready(bool /*on_worker*/) override {
      all_->task_ended(*record_, index_);
      told_.unpark();
    }

   private:
    task_record* record_;
    state* all_;
    std::size_t index_;
    parker told_;
    bool listening_;
  };

  void task_ended(const task_record& record, std::size_t index) noexcept {
    // A later value may be that of a task which the deadline cut short.
    const bool in_time = deadline == never || os::now() < deadline;
    if (std::size_t none = nobody;
        in_time && record.succeeded() && winner.compare_exchange_strong(none, index)) {
      // Sequentially consistent with may_run(), so that one of the two sees the other.
      if (task_record* loser = running_here.load()) loser->request_stop();
    }
    ended.fetch_add(1);
    changed.unpark();
  }

  void may_run(task_record& record) noexcept {
    running_here.store(&record);
    if (winner.load() != nobody) record.request_stop();
  }

  [[nodiscard]] bool pend_in(const task_owner& pool) const noexcept override {
    const auto pends = [&pool](const record_ptr<>& record) {
      return record->running_in(pool) && !record->ready();
    };
    return winner.load() == nobody && std::ranges::any_of(records, pends);
  }

  [[nodiscard]] bool include(const task_record& record) const noexcept override {
    return std::ranges::any_of(records, [&record](const record_ptr<>& own) { return &*own == &record; });
  }

  void end_losers() {
    for (std::size_t index = records.size(); index-- != 0;) records[index]->cancel();
    for (const record_ptr<>& record : records) record->help(true);
  }

  time_point deadline = never;
  std::deque<record_ptr<>> records;
  atomic<std::size_t> winner{nobody};
  atomic<std::size_t> ended{0};
  atomic<task_record*> running_here{nullptr};
  parker changed;
  std::deque<entry> entries;  // Last, since they use the rest until they are destroyed.
};

first_success::first_success(time_point real_deadline) : state_(std::make_unique<state>()) {
  state_->deadline = real_deadline;
}

first_success::~first_success() = default;

void first_success::add(task_record& record) {
  state_->records.emplace_back(record);
  state_->entries.emplace_back(*state_, record, state_->entries.size());
  state_->may_run(record);
}

bool first_success::found() const noexcept { return state_->winner.load() != state::nobody; }

std::size_t first_success::wait() {
  const time_point real_deadline = state_->deadline;
  const std::size_t count = state_->records.size();
  // Other workers may then be unable to run the coroutines, or what they await.
  const bool follows_coroutines = count != 0 && state_->records.front()->is_coroutine && has_limited_tenant();
  give_up_callers_turns();
  bool progress = false;
  for (std::size_t next_to_help = 0;;) {
    const bool all_ended = state_->ended.load() == count;
    if (found()) {
      if (follows_coroutines) state_->end_losers();
      return state_->winner.load();
    }
    if (os::now() >= real_deadline) std::rethrow_exception(error_of(drop_reason::timed_out, nullptr));
    if (all_ended) return count - 1;

    // A task run here could overstay the deadline.
    if (real_deadline == never && next_to_help < count) {
      task_record& next = *state_->records[next_to_help++];
      state_->may_run(next);
      progress = next.help() || progress;
      continue;
    }
    // Any of the coroutines may be the next to go on, so it takes turns with them all.
    const bool goes_round = follows_coroutines && real_deadline == never;
    if (goes_round) next_to_help = 0;
    if (goes_round && std::exchange(progress, false)) continue;
    const blocking_scope blocked(blocked_in::library);
    if (goes_round) {
      constexpr std::chrono::milliseconds period{1};
      rest_status::park(state_->changed, os::now() + period, {.tasks = state_.get()});
    } else {
      park_for_tasks(state_->changed, *state_, real_deadline);
    }
  }
}

}  // namespace millrace::detail
