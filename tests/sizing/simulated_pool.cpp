#include "sizing/simulated_pool.hpp"

#include <algorithm>
#include <utility>

namespace millrace::test {
namespace {

constexpr nanoseconds step = 25us, time_slice = 3ms;

}  // namespace

simulated_pool::simulated_pool(simulated_machine machine, detail::sizing_limits limits, simulated_work first)
    : work(first), machine_(machine), limits_(limits), random_(machine.seed) {
  limits_.processors = machine.processors;
  for (std::size_t count = 0; count < machine.other_threads; ++count) {
    runnable_.push_back(&threads_.emplace_back(thread{false, phase::runnable, nanoseconds::max()}));
  }
  while (workers() < limits.least) add_worker();
}

double simulated_pool::run_for(nanoseconds length) {
  const std::uint64_t before = finished_;
  for (const nanoseconds end = now_ + length; now_ < end; now_ += step) {
    if (random_() % (500ms / step) == 0) now_ += about(10ms);
    if (now_ >= next_sample_) take_sample();
    use_processors();
    wake_sleepers();
  }
  return static_cast<double>(finished_ - before) / std::chrono::duration<double>(length).count();
}

void simulated_pool::pause() {
  memory_ = detail::next_size(memory_, {.workers = workers()}, limits_).memory;
  memory_ =
      detail::next_size(memory_, {.pool_time = time_point(now_), .workers = workers(), .waiting = 1}, limits_)
          .memory;
  to_retire_ = 0;
}

void simulated_pool::add_worker() {
  held_.push_back(&threads_.emplace_back());
  most_workers = std::max(most_workers, workers());
}

void simulated_pool::start_task(thread& self) {
  ++inside_;
  self.to_compute = about(work.computing);
  make_runnable(self);
}

void simulated_pool::make_runnable(thread& self) {
  self.state = phase::runnable;
  const bool never_slept = work.asleep.count() == 0;
  if (never_slept && self.slice_used.count() != 0 && self.slice_used < time_slice)
    return runnable_.push_front(&self);
  self.slice_used = {};
  // A thread that wakes usually goes ahead of those that never block.
  const auto first_other = std::ranges::find(runnable_, false, &thread::is_worker);
  const bool preempts = !never_slept && random_() % 4 != 0;
  runnable_.insert(preempts ? first_other : runnable_.end(), &self);
}

void simulated_pool::use_processors() {
  std::size_t place = 0;
  for (std::size_t free = std::min(machine_.processors, runnable_.size()); free != 0; --free) {
    thread& self = *runnable_[place];
    self.to_compute -= step;
    self.slice_used += step;
    if (self.is_worker) cpu_time_ += step;
    const bool done = self.to_compute < step / 2;
    if (!done && self.slice_used < time_slice) {
      ++place;
      continue;
    }
    runnable_.erase(runnable_.begin() + static_cast<std::ptrdiff_t>(place));
    if (done) {
      self.state = phase::asleep;
      self.wakes_at = now_ + about(work.asleep);
    } else {
      self.slice_used = {};
      runnable_.push_back(&self);
    }
  }
}

void simulated_pool::wake_sleepers() {
  for (auto self = threads_.begin(); self != threads_.end();) {
    if (self->state != phase::asleep || self->wakes_at > now_) {
      ++self;
      continue;
    }
    ++finished_;
    --inside_;
    if (to_retire_ != 0 && workers() > limits_.least) {
      --to_retire_;
      self = threads_.erase(self);
    } else {
      self->state = phase::held;
      held_.push_back(&*self++);
    }
  }
  if (held_.size() >= work.barrier) work.barrier = 0;
  for (; work.barrier == 0 && inside_ < work.at_once && !held_.empty(); held_.pop_front())
    start_task(*held_.front());
}

void simulated_pool::take_sample() {
  detail::load_sample sample{.now = time_point(now_),
                             .length = now_ - std::exchange(last_sample_, now_),
                             .pool_time = time_point(now_),
                             .workers = workers(),
                             .waiting = work.barrier != 0 ? detail::excess(work.barrier, workers()) : 1000,
                             .finished = finished_ - std::exchange(finished_at_sample_, finished_)};
  sample.computing =
      std::chrono::duration<double>(std::exchange(cpu_time_, {})) / std::max(sample.length, step);
  sample.blocked = blocked_workers(sample.computing);

  const detail::sizing_step next = detail::next_size(memory_, sample, limits_);
  memory_ = next.memory;
  decision = next.decision.value_or(decision);
  if (next.decision && decision.target != decision.workers) {
    to_retire_ = detail::excess(decision.workers, decision.target);
    while (workers() < decision.target) add_worker();
  }
  next_sample_ = now_ + detail::sampling_period(decision) + about(machine_.other_threads != 0 ? 2ms : 200us);
}

double simulated_pool::blocked_workers(double computing) {
  const auto all = static_cast<double>(workers());
  if (!machine_.tells_blocked) return std::max(all - computing, 0.0);
  const auto blocked = static_cast<std::size_t>(
      std::ranges::count_if(threads_, [](const thread& one) { return one.state != phase::runnable; }));
  constexpr std::size_t asked = 16;
  if (workers() <= asked) return static_cast<double>(blocked);
  double found = 0;
  for (std::size_t count = 0; count < asked; ++count) found += random_() % workers() < blocked ? 1 : 0;
  return all * found / asked;
}

nanoseconds simulated_pool::about(nanoseconds length) {
  return length * static_cast<int>(50 + (random_() % 101)) / 100;
}

}  // namespace millrace::test
