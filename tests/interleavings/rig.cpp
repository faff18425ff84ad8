#include "interleavings/rig.hpp"

#include "base/os/os.hpp"
#include "support/errors.hpp"

#include <algorithm>
#include <mutex>
#include <utility>
#include <vector>

namespace millrace::interleavings {
namespace {

void check_unlocked() noexcept {
  check(simulation::mutexes_held() == 0, "user code runs under no pool lock");
}

queue_factory any_queue() {
  if (coin()) return queues::fifo();
  return coin() ? queues::priority() : queues::work_stealing();
}

}  // namespace

pool_options any_pool() {
  const std::size_t most = between(1, 2);
  return {.core_threads = between(0, most),
          .max_threads = most,
          .keep_alive = coin() ? tick : 0 * tick,
          .queue_capacity = between(0, 3),
          .queue = any_queue(),
          .grow = coin() ? growth::queue_first : growth::eager};
}

pool_options fixed_pool(std::size_t threads, std::size_t capacity) {
  return {.core_threads = threads, .queue_capacity = capacity, .queue = any_queue()};
}

void gate::open() {
  const std::lock_guard lock(guard_);
  open_ = true;
  opened_.notify_all();
}

void gate::pass() {
  std::unique_lock lock(guard_);
  while (!open_) detail::os::wait(opened_, lock, detail::never);
}

error_code errand::outcome() {
  if (taken_outcome) return *taken_outcome;
  taken_outcome = test::error_thrown_by([this] { result.get(); });
  if (*taken_outcome == test::timed_out()) return *taken_outcome;  // It may still be running.
  check(returned == !*taken_outcome, "a future holds an error exactly if its task never ran");
  check(bodies == 0, "captures are destroyed before the future is ready");
  memory.write();
  return *taken_outcome;
}

class rig::body {
 public:
  body(rig& owner, errand& work) noexcept : owner_(&owner), work_(&work) {
    work.memory.write();
    ++work.bodies;
  }
  body(body&& other) noexcept : owner_(other.owner_), work_(std::exchange(other.work_, nullptr)) {}
  ~body() {
    if (work_ == nullptr) return;
    check_unlocked();
    simulation::step();
    --work_->bodies;
  }

  void operator()() const { owner_->run(*work_); }

 private:
  rig* owner_;
  errand* work_;
};

class rig::witness final : public observer {
 public:
  explicit witness(rig& owner) noexcept : owner_(&owner) {}

  void before_execute(const task_info& /*work*/) override { check_alive(); }
  void on_dropped(const task_info& /*work*/, error_code /*reason*/) override { check_unlocked(); }
  void on_thread_start() override {
    check_alive();
    ++threads_;
  }
  void on_thread_exit() override {
    check_alive();
    --threads_;
  }
  void on_terminated() override {
    check_alive();
    check(threads_ == 0, "every worker leaves before termination");
    ++owner_->terminations;
  }

 private:
  void check_alive() const noexcept {
    check_unlocked();
    simulation::step();
    check(owner_->terminations == 0, "nothing follows on_terminated");
  }

  rig* owner_;
  int threads_ = 0;
};

rig::rig(pool_options options, schedule_options scheduling, timed_by clock)
    : observed(coin()),
      most_threads_(options.max_threads.value_or(*options.core_threads)),
      on_machine_time_(clock == timed_by::machine) {
  options.name = "pool";
  if (!on_machine_time_) options.clock = clock_;
  options.on_uncaught = [this](const std::exception_ptr& /*error*/) {
    check_unlocked();
    ++uncaught;
  };
  if (observed) options.observers.push_back(std::make_shared<witness>(*this));
  pool_.emplace(std::move(options), scheduling);
}

time_point rig::now() const noexcept { return on_machine_time_ ? simulation::now() : clock_->now(); }

wall_time rig::wall_now() const noexcept {
  return on_machine_time_ ? simulation::wall_now() : clock_->wall_now();
}

void rig::set_wall(wall_time time) noexcept {
  on_machine_time_ ? simulation::set_wall(time) : clock_->set_wall(time);
}

errand& rig::add(action inside) {
  errand& work = errands_.emplace_back();
  work.inside = std::move(inside);
  return work;
}

task rig::body_of(errand& work) { return body(*this, work); }

void rig::run(errand& work) {
  check(++work.runs == 1, "a task runs at most once");
  check_unlocked();
  work.memory.write();
  simulation::step();
  if (work.inside) work.inside();
  work.returned = true;
}

void rig::attempt(errand& work, const action& submission) {
  ++offered_;
  if (const error_code thrown = test::error_thrown_by(submission)) work.refusal = thrown;
  work.accepted = !work.refusal;
}

void rig::offer(errand& work) {
  switch (simulation::choose(4)) {
    case 0:
      return attempt(work, [&] { work.refusal = pool_->try_execute(body(*this, work)); });
    case 1:
      return submit(work);
    default:
      return execute(work);
  }
}

void rig::execute(errand& work) {
  attempt(work, [&] { pool_->execute(body(*this, work)); });
}

void rig::submit(errand& work, task_options options) {
  attempt(work, [&] {
    work.result = options.max_wait || options.timeout ? pool_->submit(std::move(options), body(*this, work))
                                                      : pool_->submit(body(*this, work));
  });
}

void rig::schedule(errand& work, std::chrono::nanoseconds delay) {
  attempt(work, [&] { work.result = pool_->schedule(delay, body(*this, work)); });
}

void rig::schedule(errand& work, wall_time due, task_options options) {
  attempt(work, [&] {
    work.result = options.max_wait || options.timeout
                      ? pool_->schedule(std::move(options), due, body(*this, work))
                      : pool_->schedule(due, body(*this, work));
  });
}

void rig::post(errand& work) {
  work.is_handler = true;
  pool_->post(body(*this, work));
  work.accepted = true;
}

void rig::reconfigure(pool_update update) {
  most_threads_ = std::max(most_threads_, update.max_threads.value_or(0));
  pool_->reconfigure(std::move(update));
}

void rig::warm_up() {
  if (coin()) pool_->prestart_core_threads();
  if (coin()) execute(add());
  if (coin()) await_rest();
}

void rig::occupy_worker(gate& hold) {
  errand& blocker = add(hold.passage());
  execute(blocker);
  await_rest();
  check(blocker.runs == 1, "a pool with room starts the task");
}

void rig::resize() {
  const std::size_t most = between(1, 3);
  reconfigure({.core_threads = between(0, most), .max_threads = most, .queue_capacity = between(0, 3)});
}

void race(std::initializer_list<action> contenders) {
  std::vector<thread_handle> threads;
  for (const action& contender : contenders)
    threads.push_back(detail::os::start_thread({}, contender, {}, nullptr));
  for (thread_handle& thread : threads) thread.join();
}

void rig::race(std::initializer_list<action> contenders, const action& meanwhile) {
  std::vector<thread_handle> threads;
  const auto start = [&threads](const action& contender) {
    threads.push_back(detail::os::start_thread({}, contender, {}, nullptr));
  };
  if (resized()) start([this] { resize(); });
  for (const action& contender : contenders) start(contender);
  if (meanwhile) meanwhile();
  for (thread_handle& thread : threads) thread.join();
}

void rig::check_all_ran(simulation::location where) {
  await_rest();
  for (const errand& work : errands_) {
    check(work.runs == (work.accepted ? 1 : 0), "accepted work runs, and refused work does not", where);
  }
}

void rig::finish() {
  await_rest();
  check(pool_->stats().pool_size <= pool_->config().max_threads, "surplus workers leave");
  pool_->join();
  check(pool_->is_terminated() && terminations == (observed ? 1 : 0), "the pool terminates once");

  std::size_t task_runs = 0;
  std::size_t handler_runs = 0;
  for (errand& work : errands_) {
    (work.is_handler ? handler_runs : task_runs) += static_cast<std::size_t>(work.runs);
    if (work.is_handler) continue;
    check(work.bodies == 0, "no task outlives termination");
    check(work.accepted || work.runs == 0, "a refused task never runs");
    if (!work.result.valid()) continue;
    check(work.result.ready(), "every future is ready by termination");
    work.collect();
  }

  const pool_stats stats = pool_->stats();
  check(stats.pool_size + stats.queue_size + stats.scheduled + stats.waiting_producers == 0,
        "nothing is left");
  check(stats.largest_pool_size <= most_threads_, "there are never more than max_threads workers");
  check(stats.accepted + stats.rejected == offered_, "each task is counted as accepted or as rejected");
  check(stats.accepted == stats.completed + stats.evicted + stats.expired + stats.cancelled + stats.abandoned,
        "each accepted task is counted as ending once");
  check(stats.completed + stats.ran_in_caller + static_cast<std::size_t>(runs_outside_pool) == task_runs,
        "each run of a task is counted");
  check(stats.handlers_completed == handler_runs, "each run of a handler is counted");
}

}  // namespace millrace::interleavings
