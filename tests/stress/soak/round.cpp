// One pool's life: builds it to the plan, watches and disturbs it while the producers work, and ends it.

#include "stress/soak/round.hpp"

#include "stress/room.hpp"

#include <algorithm>
#include <functional>
#include <latch>
#include <memory>
#include <optional>
#include <system_error>
#include <thread>
#include <vector>

namespace millrace::stress {
namespace {

using namespace std::chrono_literals;

struct counting_observer final : observer {
  explicit counting_observer(ledger& into) : book(into) {}
  void before_execute(const task_info& /*work*/) override { book.hooks_before.add(); }
  void after_execute(const task_info& /*work*/, std::exception_ptr /*error*/) override {
    book.hooks_after.add();
  }
  void on_dropped(const task_info& /*work*/, detail::error_code /*reason*/) override {
    book.hooks_dropped.add();
  }
  void on_thread_start() override { book.hooks_started.add(); }
  void on_thread_exit() override { book.hooks_exited.add(); }
  void on_terminated() override { book.hooks_terminated.add(); }
  ledger& book;
};

/// A thread that is neither joined nor detached keeps its stack, though /proc no longer lists it.
struct counted_thread {
  void join() {
    thread.join();
    book->threads_released.add();
  }
  void detach() {
    thread.detach();
    book->threads_released.add();
  }
  thread_handle thread;
  ledger* book;
};

struct planned_start_failure {};

thread_factory make_threads(const plan& script, ledger& book) {
  return [&, native = native_threads()](std::string name, task body) {
    if (script.thread_starts_fail && dice(script.seed, book.thread_starts + book.failed_starts).one_in(3)) {
      book.failed_starts.add();
      throw planned_start_failure();
    }
    book.thread_starts.add();
    return counted_thread{native(std::move(name), std::move(body)), &book};
  };
}

void run_outside(task& work, ledger& book) {
  const bool plain = detail::task_access::record(work) == nullptr;
  // Whether any other kind runs is a race with its cancellation, which would leave the count in doubt.
  if (!plain) return;
  book.ran_outside.add();
  work();
}

rejection_policy make_policy(policy kind, ledger& book) {
  switch (kind) {
    case policy::abort:
      break;
    case policy::caller_runs:
      return rejection::caller_runs();
    case policy::discard:
      return rejection::discard();
    case policy::discard_oldest:
      return rejection::discard_oldest();
    case policy::wait:
      return rejection::wait();
    case policy::wait_briefly:
      return rejection::wait(50us);
    case policy::custom:
      return rejection::custom([&book](task work, detail::error_code /*why*/) { run_outside(work, book); });
  }
  return rejection::abort();
}

void record_uncaught(const std::exception_ptr& error, ledger& book) {
  try {
    std::rethrow_exception(error);
  } catch (const planned_failure& failure) {
    book.entries[failure.number].exceptions_seen.add();
  } catch (const planned_start_failure&) {
    // Ignored: counted where it was thrown.
  } catch (const std::exception& other) {
    const auto* refusal = dynamic_cast<const rejected_execution*>(&other);
    if (refusal != nullptr && refusal->code() == errc::no_thread && book.failed_starts != 0) return;
    book.fault(std::string("on_uncaught got: ") + other.what());
  }
}

queue_factory make_queue(const plan& script) {
  if (!script.fair) return script.queue.make();
  fair_options options{.weights = {{"0", 1}, {"1", 4}}};
  if (!script.ends_early && script.end == ending::join) {
    options.max_queued = unbounded;  // check_room() fills the pool with one tenant.
  } else {
    options.max_running = 1 + (script.seed % 2);
  }
  return queues::fair(std::move(options));
}

pool_options make_options(const plan& script, ledger& book) {
  pool_options options{
      .core_threads = script.core_threads,
      .max_threads = script.max_threads,
      .keep_alive = script.workers_retire ? 20us : 60s,
      .allow_core_timeout = script.workers_retire,
      .queue_capacity = script.queue_capacity,
      .queue = make_queue(script),
      .on_full = make_policy(script.on_full, book),
      .grow = script.grow,
      .threads = make_threads(script, book),
      .on_uncaught = [&book](const std::exception_ptr& error) { record_uncaught(error, book); },
      .max_waiters = script.max_waiters,
      .max_per_key = script.max_per_key};
  if (script.instrumented) {
    options.observers = {std::make_shared<counting_observer>(book)};
    options.decorate = [](task body) -> task { return [body = std::move(body)]() mutable { body(); }; };
    options.timing = true;
  }
  return options;
}

class director {
 public:
  explicit director(const stage& shared)
      : script_(shared.script),
        book_(shared.book),
        pool_(shared.pool),
        life_(shared.pool.life_cycle()),
        roll_(script_.seed, script_.producers) {}

  /// Watches and disturbs the pool until `done()`.
  void attend(const std::function<bool()>& done) {
    while (!done()) {
      check_bounds();
      if (script_.resizes) resize();
      if (roll_.one_in(16)) life_.purge();
      if (roll_.one_in(16)) static_cast<void>(pool_.dump());
      std::this_thread::sleep_for(200us);
    }
  }

  /// After the load, the pool must have exactly the room that it began with.
  void check_room() {
    // Waiting also tries again to start a worker for a completion that found none.
    const auto quiet = [&] { return life_.wait_idle(1ms) && book_.open_connections == 0; };
    book_.require(test::eventually(quiet), "the connections never ended");
    book_.require(life_.wait_idle(test::patience), "the pool never became idle");
    const std::size_t capacity = std::min<std::size_t>(script_.queue_capacity, 100);
    pool_.reconfigure(
        {.max_threads = script_.max_threads, .queue_capacity = capacity, .threads = native_threads()});
    const std::uint64_t refused_before = pool_.stats().rejected;
    const std::size_t room = measure_room(pool_);
    book_.probes.set(room);
    book_.refused_probes.set(pool_.stats().rejected - refused_before);
    if (room != script_.max_threads + capacity)
      book_.fault("after the load, the room was " + std::to_string(room));
  }

  void begin_ending() {
    if (script_.end == ending::join) life_.shutdown();
    if (script_.end == ending::stop) life_.stop();
    if (script_.end == ending::gracefully) life_.shutdown_gracefully(100us);
    if (script_.end != ending::shutdown_now) return;
    for (task& unstarted : life_.shutdown_now()) {
      try {
        run_outside(unstarted, book_);
      } catch (const planned_failure&) {
        record_uncaught(std::current_exception(), book_);
      }
    }
  }

 private:
  void check_bounds() {
    const pool_stats now = pool_.stats();
    book_.require(now.largest_pool_size <= script_.max_threads, "largest_pool_size passed max_threads");
    book_.require(now.pool_size <= script_.max_threads, "pool_size passed max_threads");
    if (now.queue_size > script_.queue_capacity) {
      book_.fault("queue_size was " + std::to_string(now.queue_size) + " in state " +
                  std::string(to_string(now.state)) + ", with " + std::to_string(now.active_threads) +
                  " of " + std::to_string(now.pool_size) + " workers active");
    }
    book_.require(now.held_back <= now.queue_size, "held_back passed queue_size");
    book_.require(now.waiting_producers <= script_.max_waiters, "waiting_producers passed max_waiters");
    book_.require(now.scheduled <= script_.max_scheduled, "scheduled passed max_scheduled");
    book_.require(now.state >= last_.state, "the state went back");
    for (const auto field : every_counter) {
      book_.require(now.*field >= last_.*field, "a counter decreased");
    }
    last_ = now;
  }

  void resize() {
    const std::size_t most = 1 + roll_.below(script_.max_threads);
    const std::size_t capacity = script_.queue_capacity;
    pool_.reconfigure({.core_threads = roll_.below(most + 1),
                       .max_threads = most,
                       .queue_capacity = roll_.among({capacity, capacity, capacity / 2, capacity / 16}),
                       .on_full = make_policy(roll_.one_in(8) ? policy::wait : script_.on_full, book_),
                       .grow = roll_.among<growth>({growth::queue_first, growth::eager})});
  }

  const plan& script_;
  ledger& book_;
  soak_pool& pool_;
  detail::pool_base& life_;
  dice roll_;
  pool_stats last_;
};

periodic start_series(const stage& shared) {
  // The count is a plain one, since each run must see the last one's writes.
  auto run = [&book = shared.book, runs = std::uint64_t{0}]() mutable {
    book.require(book.series_runs.add() == runs++, "periodic runs overlapped");
  };
  try {
    return shared.pool.schedule_at_fixed_rate(0s, 300us, run, {.missed = missed_runs::coalesce});
  } catch (const rejected_execution& refusal) {
    shared.book.require(refusal.code() == errc::no_thread, "the periodic task was refused");
    return {};
  }
}

void load_and_end(const stage& shared) {
  const plan& script = shared.script;
  director boss(shared);
  periodic series = script.has_series ? start_series(shared) : periodic();
  {
    // Without it, a pool that is shut down early may terminate before the last handler is posted.
    const test::tracked_work producing = shared.pool.track_work();
    shared.pool.start_traffic(script, shared.book);
    std::latch unfinished(static_cast<std::ptrdiff_t>(script.producers));
    std::vector<std::jthread> producers;
    producers.reserve(script.producers);
    for (std::size_t index = 0; index < script.producers; ++index) {
      producers.emplace_back([&, index] {
        produce(shared, index);
        if (script.ends_early) shared.pool.life_cycle().shutdown();
        unfinished.count_down();
      });
    }
    if (script.ends_early) {
      boss.attend([&] { return shared.book.numbered >= script.producers * script.offers * 9 / 10; });
      boss.begin_ending();
    }
    boss.attend([&] { return unfinished.try_wait(); });
  }
  // Every other ending cuts the traffic short.
  if (script.end == ending::join) shared.pool.end_traffic();
  if (!script.ends_early && script.end == ending::join) {
    series.cancel();
    boss.check_room();
  }
  if (script.end == ending::destructor) return;
  boss.begin_ending();
  shared.pool.life_cycle().join();
}

}  // namespace

pool_stats run_round(const plan& script, ledger& book) {
  auto pool = std::make_unique<soak_pool>(make_options(script, book),
                                          schedule_options{.max_scheduled = script.max_scheduled});
  const std::optional<pool_control> remains = weak_pool(*pool).lock();
  const stage shared{script, book, *pool};
  load_and_end(shared);
  pool.reset();
  return remains->stats();
}

}  // namespace millrace::stress
