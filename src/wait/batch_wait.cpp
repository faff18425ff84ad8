#include "core/pool/pool_core.hpp"
#include "core/task/outcomes.hpp"
#include "core/task/supervision.hpp"
#include "wait/task_wait.hpp"
#include "wait/waiting.hpp"

#include <algorithm>
#include <deque>
#include <exception>
#include <tuple>

namespace millrace::detail {

struct batch_wait::state {
  task_wait wait;
  std::weak_ptr<const pool_core> pool;
  bool owes_futures = false;  ///< The caller of `invoke_all` has yet to get them.
  std::deque<task_wait::named_task> tasks{};
};

batch_wait::batch_wait(const pool_core& pool, batch_goal goal, time_point real_deadline)
    : state_(new state{
          {goal == batch_goal::any ? wait_kind::any_result : wait_kind::every_result, real_deadline},
          pool.weak_from_this(),
          goal == batch_goal::all}) {
  state_->wait.spins = true;
}

batch_wait::~batch_wait() {
  // Cancel in reverse order, so that a worker freed by one cancellation cannot start the next task.
  for (auto next = state_->tasks.rbegin(); next != state_->tasks.rend(); ++next) next->record().cancel();
  state_->wait.wait_for_the_rest();
  std::ignore = wait_for(state_->wait);
  if (!state_->owes_futures) return;
  for (const auto& next : state_->tasks) report_unheard(next.record(), state_->pool.lock().get());
}

void batch_wait::add(task_record& record) {
  state_->tasks.emplace_back(state_->wait, record);
  state_->wait.stop_on_success(record);
}

bool batch_wait::has_winner() const noexcept { return state_->wait.winner() != nullptr; }

void batch_wait::wait_for_all() {
  if (const std::exception_ptr deadlock = wait_for(state_->wait)) std::rethrow_exception(deadlock);
  state_->owes_futures = false;
}

std::size_t batch_wait::wait_for_any() {
  const std::exception_ptr deadlock = wait_for(state_->wait);
  const auto& tasks = state_->tasks;
  if (const task_record* winner = state_->wait.winner()) {
    const auto has_won = [winner](const task_wait::named_task& next) { return &next.record() == winner; };
    return static_cast<std::size_t>(std::ranges::find_if(tasks, has_won) - tasks.begin());
  }
  if (deadlock) std::rethrow_exception(deadlock);
  if (os::now() >= state_->wait.deadline) std::rethrow_exception(error_of(drop_reason::timed_out, nullptr));
  return tasks.size() - 1;
}

}  // namespace millrace::detail
