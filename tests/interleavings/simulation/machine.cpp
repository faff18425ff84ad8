#include "interleavings/simulation/machine.hpp"

#include "interleavings/simulation/scheduler.hpp"

namespace millrace::simulation {
namespace {

// Relacy finds leaks with an operator new of its own, which it defines inline. Naming them here makes them
// the whole program's.
[[gnu::used]] void* (*const relacy_new)(std::size_t) = ::operator new;
[[gnu::used]] void (*const relacy_delete)(void*) noexcept = ::operator delete;

constexpr unsigned steps_before_livelock = 200'000;

struct thread_state {
  void (*body)(void*) = nullptr;
  void* argument = nullptr;
  rl::win_waitable_object* exit = nullptr;
  const void* blocked_on = nullptr;
  instant wakes_at = instant::max();  // While it is blocked.
  wall_instant wakes_at_wall = wall_instant::max();
  unsigned mutexes = 0;
};

struct run_state {
  std::array<thread_state, most_threads> threads{};
  std::size_t started = 0;
  instant time{std::chrono::hours(1)};
  wall_instant wall{std::chrono::days(1)};
  std::array<void (*)(), 4> at_end{};
};

run_state run;
std::uint64_t runs_begun = 0;
void (*run_body)() = nullptr;
std::array<char, 1024> complaint;  // Not a string, because the heap is Relacy's during a run.

struct suite : rl::test_suite<suite, 1> {
  static constexpr rl::thread_id_t dynamic_thread_count = most_threads - 1;

  static void thread(unsigned /*index*/) {
    run = {};
    ++runs_begun;
    try {
      run_body();
    } catch (const std::exception& error) {
      fail(error.what());
    }
  }

  static void after() {
    for (void (*action)() : run.at_end) {
      if (action != nullptr) action();
    }
  }
};

thread_state& own_state() noexcept { return run.threads[thread_index()]; }

rl::debug_info info(location where) noexcept { return {"", where.file_name(), where.line()}; }

rl::memory_order order_of(std::memory_order order) noexcept {
  switch (order) {
    case std::memory_order_relaxed:
      return rl::mo_relaxed;
    case std::memory_order_consume:
    case std::memory_order_acquire:
      return rl::mo_acquire;
    case std::memory_order_release:
      return rl::mo_release;
    case std::memory_order_acq_rel:
      return rl::mo_acq_rel;
    default:
      return rl::mo_seq_cst;
  }
}

void release(thread_state& blocked, location where) noexcept {
  blocked.blocked_on = nullptr;
  rl::ctx().unpark_thread(static_cast<rl::thread_id_t>(&blocked - run.threads.data()), false, info(where));
}

/// False if no thread is in one.
bool end_a_brief_wait() noexcept {
  for (thread_state& thread : run.threads) {
    if (thread.blocked_on == nullptr || thread.wakes_at > run.time + brief_wait) continue;
    run.time = std::max(run.time, thread.wakes_at);
    release(thread, location::current());
    return true;
  }
  return false;
}

void wake(const void* address, std::size_t most, location where) noexcept {
  step();
  for (std::size_t index = 0; index < most_threads && most != 0; ++index) {
    if (run.threads[index].blocked_on != address) continue;
    release(run.threads[index], where);
    --most;
  }
}

using relacy_word = rl::atomic<std::uint64_t>;
using relacy_probe = rl::var<int>;

template <class T>
T& as(const storage& room) noexcept {
  static_assert(sizeof(T) <= sizeof(room.bytes));
  return *std::launder(reinterpret_cast<T*>(room.bytes.data()));
}

template <class T>
void destroy(storage& room) noexcept {
  std::destroy_at(&as<T>(room));
  explicit_bzero(room.bytes.data(), room.bytes.size());
}

}  // namespace

std::optional<failure> explore(void (*body)(), std::uint64_t first_seed, std::uint64_t count, bool trace) {
  run_body = body;
  complaint = {};
  std::ostream nowhere(nullptr);
  rl::test_params params;
  params.initial_state = std::to_string(first_seed);
  params.iteration_count = first_seed + count - 1;
  params.execution_depth_limit = steps_before_livelock;
  params.progress_stream = &nowhere;
  params.collect_history = trace;
  const rl::test_result_e result = rl::run_test<suite, scheduler>(params, nowhere, false);
  if (result == rl::test_result_success) return std::nullopt;
  return failure{params.stop_iteration, complaint[0] != 0 ? complaint.data() : rl::test_result_str(result)};
}

std::uint64_t current_seed() noexcept { return scheduler::active != nullptr ? scheduler::active->seed() : 0; }

std::uint64_t run_number() noexcept { return runs_begun; }

void at_end_of_run(void (*action)()) noexcept { *std::ranges::find(run.at_end, nullptr) = action; }

void fail(const char* what, location where) noexcept {
  std::snprintf(complaint.data(), complaint.size(), "%s:%u: %s", where.file_name(),
                static_cast<unsigned>(where.line()), what);
  rl::ctx().fail_test(complaint.data(), rl::test_result_user_assert_failed, info(where));
}

unsigned choose(unsigned limit) noexcept { return rl::rand(limit); }

std::size_t start_thread(void (*body)(void*), void* argument) noexcept {
  if (++run.started == most_threads) fail("the run needs more than most_threads");
  // Relacy hands out its spare threads from the last.
  const std::size_t index = most_threads - run.started;
  thread_state& started = run.threads[index];
  started.body = body;
  started.argument = argument;
  started.exit = rl::ctx().create_thread(
      [](void* /*unused*/) -> void* {
        own_state().body(own_state().argument);
        return nullptr;
      },
      nullptr);
  step();
  return index;
}

void join_thread(std::size_t index) noexcept {
  if (index == thread_index()) fail("a thread joins itself");
  run.threads[index].exit->wait(false, false, info(location::current()));
}

std::size_t thread_index() noexcept { return rl::thread_index(); }

void step() noexcept { rl::ctx().sched(); }

void yield() noexcept { rl::yield(1, info(location::current())); }

void nap() noexcept {
  run.time += brief_wait;
  yield();
}

void block(const void* address, instant deadline, location where) noexcept {
  own_state().blocked_on = address;
  own_state().wakes_at = deadline;
  const auto reason = rl::ctx().park_current_thread(deadline != instant::max(), true, false, info(where));
  own_state().blocked_on = nullptr;
  if (reason == rl::unpark_reason_timeout) run.time = std::max(run.time, deadline);
}

void block(const void* address, wall_instant deadline, location where) noexcept {
  if (deadline <= run.wall) return;
  own_state().wakes_at_wall = deadline;
  block(address, instant::max(), where);
  own_state().wakes_at_wall = wall_instant::max();
}

void wake_one(const void* address, location where) noexcept { wake(address, 1, where); }

void wake_all(const void* address, location where) noexcept { wake(address, most_threads, where); }

void await_rest() noexcept {
  do {
    scheduler::active->awaiting_rest = static_cast<rl::thread_id_t>(thread_index());
    rl::ctx().park_current_thread(true, false, false, info(location::current()));
    scheduler::active->awaiting_rest = scheduler::nobody;
  } while (end_a_brief_wait());
}

std::size_t timed_waits() noexcept {
  return static_cast<std::size_t>(std::ranges::count_if(run.threads, [](const thread_state& thread) {
    return thread.blocked_on != nullptr && thread.wakes_at != instant::max();
  }));
}

instant now() noexcept { return run.time; }

wall_instant wall_now() noexcept { return run.wall; }

void set_wall(wall_instant time, location where) noexcept {
  step();
  run.wall = time;
  for (thread_state& thread : run.threads) {
    if (thread.blocked_on != nullptr && thread.wakes_at_wall <= time) release(thread, where);
  }
}

word::word(std::uint64_t value, location where) noexcept {
  // A constructor is no step: it may run inside the standard library, under a real lock.
  const rl::preemption_disabler uninterrupted(rl::ctx());
  (::new (storage_.bytes.data()) relacy_word)->store(value, rl::mo_relaxed, info(where));
}

word::~word() { destroy<relacy_word>(storage_); }

std::uint64_t word::load(std::memory_order order, location where) const noexcept {
  return as<relacy_word>(storage_).load(order_of(order), info(where));
}

void word::store(std::uint64_t value, std::memory_order order, location where) noexcept {
  as<relacy_word>(storage_).store(value, order_of(order), info(where));
}

std::uint64_t word::exchange(std::uint64_t value, std::memory_order order, location where) noexcept {
  return as<relacy_word>(storage_).exchange(value, order_of(order), info(where));
}

std::uint64_t word::fetch_add(std::uint64_t value, std::memory_order order, location where) noexcept {
  return as<relacy_word>(storage_).fetch_add(value, order_of(order), info(where));
}

std::uint64_t word::fetch_or(std::uint64_t value, std::memory_order order, location where) noexcept {
  return as<relacy_word>(storage_).fetch_or(value, order_of(order), info(where));
}

bool word::compare_exchange(bool weak, std::uint64_t& expected, std::uint64_t value,
                            std::memory_order success, std::memory_order failure, location where) noexcept {
  auto target = as<relacy_word>(storage_)(info(where));
  return weak ? target.compare_exchange_weak(expected, value, order_of(success), order_of(failure))
              : target.compare_exchange_strong(expected, value, order_of(success), order_of(failure));
}

std::uint64_t word::latest() const noexcept { return as<relacy_word>(storage_).debug_value(); }

race_probe::race_probe() noexcept { ::new (storage_.bytes.data()) relacy_probe(0); }

race_probe::~race_probe() {
  write();
  destroy<relacy_probe>(storage_);
}

void race_probe::read(location where) const noexcept { as<relacy_probe>(storage_)(info(where)).load(); }

void race_probe::write(location where) noexcept { as<relacy_probe>(storage_)(info(where)).store(0); }

mutex::mutex() noexcept { ::new (storage_.bytes.data()) rl::mutex; }

mutex::~mutex() { destroy<rl::mutex>(storage_); }

void mutex::lock(location where) noexcept {
  as<rl::mutex>(storage_).lock(info(where));
  ++own_state().mutexes;
}

bool mutex::try_lock(location where) noexcept {
  const bool locked = as<rl::mutex>(storage_).try_lock(info(where));
  if (locked) ++own_state().mutexes;
  return locked;
}

void mutex::unlock(location where) noexcept {
  --own_state().mutexes;
  as<rl::mutex>(storage_).unlock(info(where));
}

unsigned mutexes_held() noexcept { return own_state().mutexes; }

}  // namespace millrace::simulation
