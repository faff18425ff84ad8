// The load: numbered jobs, offered in every way that a pool takes work.

#include "stress/soak/busy_scope.hpp"
#include "stress/soak/round.hpp"
#include "support/errors.hpp"
#include "support/gate.hpp"

#include <millrace/detail/group_base.hpp>

#include <deque>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <thread>
#include <vector>

namespace millrace::stress {
namespace {

using namespace std::chrono_literals;

enum class behaviour : std::uint8_t {
  returns,
  throws,
  naps,
  executes_child,
  awaits_child,
  posts_child,
  joins_child
};

using group = detail::submission<detail::group_base>;

/// Small and trivially copyable, so that a task stores it inline.
struct job {
  std::uint32_t operator()() const;
  [[nodiscard]] entry& story() const { return shared->book.entries[number]; }

  const stage* shared;
  std::uint32_t number;
  behaviour does;
};

/// A job that takes the other path, to a cell of its own, and shows when it is destroyed.
class owning_job {
 public:
  explicit owning_job(job work) : work_(work) { work_.story().captures.add(); }
  owning_job(owning_job&& other) noexcept : owning_job(other.work_) {}
  ~owning_job() { work_.story().captures.subtract(); }

  std::uint32_t operator()() const { return work_(); }

 private:
  job work_;
};

job new_job(const stage& shared, behaviour does) {
  const job work{&shared, shared.book.numbered.add(), does};
  work.story().throws.set(does == behaviour::throws);
  return work;
}

/// A wait for which no spare can be started gives up, and cancels the one task that it is waiting for.
void note_if_given_up(const stage& shared, detail::error_code error) {
  if (error != errc::would_deadlock) return;
  shared.book.require(shared.script.thread_starts_fail, "a wait gave up that a spare could have ended");
  shared.book.cancelled.add();
}

/// Calls `action`, and records the job's own exception, or the error which says that it never runs.
template <class Action>
bool returns_normally(job work, Action action) {
  try {
    action();
    return true;
  } catch (const planned_failure& failure) {
    work.shared->book.require(failure.number == work.number, "a caller got another task's exception");
    work.story().exceptions_seen.add();
    work.story().told.set(promise::runs);
  } catch (const boost::system::system_error& error) {
    note_if_given_up(*work.shared, error.code());
    if (error.code() != test::timed_out()) work.story().told.set(promise::never_runs);
  }
  return false;
}

void record_admission(job work, detail::error_code refusal) {
  const plan& script = work.shared->script;
  const bool nothing_dropped = script.end == ending::join && script.on_full != policy::discard &&
                               script.on_full != policy::discard_oldest && script.on_full != policy::custom;
  if (refusal) {
    work.story().told.set(promise::never_runs);
  } else if (nothing_dropped) {
    work.story().told.set(promise::runs);
  }
}

template <class F>
void execute(job work, F function) {
  if (returns_normally(work, [&] { work.shared->pool.execute(std::move(function)); }))
    record_admission(work, {});
}

template <class F>
void post(job work, F function) {
  work.story().is_handler.set(true);
  if (work.shared->script.end == ending::join) work.story().told.set(promise::runs);
  work.shared->pool.post(std::move(function));
}

struct awaited {
  void cancel() {
    if (!result.cancel()) return;
    work.shared->book.cancelled.add();
    work.story().told.set(promise::never_runs);
    work.shared->book.require(result.ready(), "cancel() was true, and left the future unready");
  }

  void settle() {
    if (!result.valid()) return;
    ledger& book = work.shared->book;
    returns_normally(work, [&] {
      book.require(result.get() == work.number, "a future held another task's value");
      book.require(work.story().runs == 1, "a future held a value before its task ran");
      book.require(work.story().told != promise::never_runs, "a cancelled task gave a value");
      work.story().told.set(promise::runs);
    });
  }

  job work;
  future<std::uint32_t> result{};
};

template <class Start>
awaited start(job work, Start get_future) {
  awaited outcome{work};
  returns_normally(work, [&] { outcome.result = get_future(); });
  return outcome;
}

/// Checks that the tasks of a key never overlap.
template <class F>
auto in_turn(ledger& book, std::size_t key, F function) {
  return [&book, &story = book.keys.at(key), function = std::move(function)] {
    book.require(!story.taken && story.turns.add() == story.plain_turns++, "two tasks of a key overlapped");
    story.taken.set(true);
    const auto leave = [](key_story* left) { left->taken.set(false); };
    const std::unique_ptr<key_story, decltype(leave)> turn(&story, leave);
    return function();
  };
}

/// Null if the pool is closed.
std::unique_ptr<group> open_group(const stage& shared, std::size_t max_running) {
  try {
    return std::make_unique<group>(shared.pool.core(), group_options{.max_running = max_running});
  } catch (const rejected_execution& refusal) {
    shared.book.require(refusal.code() == errc::shut_down, "a group was refused");
    return nullptr;
  }
}

void join(const stage& shared, group& members, std::span<awaited> results) {
  busy_scope::not_during([&] { note_if_given_up(shared, test::error_thrown_by([&] { members.join(); })); });
  for (awaited& member : results) {
    // Its group is cancelled with the task that made it.
    if (member.result.stop_requested()) member.work.shared->book.cancelled.add();
    // One that shutdown_now() has returned is no longer a member.
    member.work.shared->book.require(!member.result.valid() || member.result.ready() ||
                                         member.work.shared->script.end == ending::shutdown_now,
                                     "a join did not wait for a member");
    member.settle();
  }
}

void join_child(const stage& shared) {
  const std::unique_ptr<group> members = open_group(shared, 1);
  if (!members) return;
  const job child = new_job(shared, behaviour::returns);
  awaited result = start(child, [&] { return members->submit(child); });
  join(shared, *members, {&result, 1});
}

void offer_child(const stage& shared, behaviour how) {
  if (how == behaviour::joins_child) return join_child(shared);
  const job child = new_job(shared, behaviour::returns);
  if (how == behaviour::executes_child) execute(child, child);
  if (how == behaviour::posts_child) post(child, child);
  if (how == behaviour::awaits_child) {
    awaited result = start(child, [&] { return shared.pool.submit(child); });
    busy_scope::not_during([&] { result.settle(); });
  }
}

std::uint32_t job::operator()() const {
  const busy_scope busy(shared->book, shared->script.max_threads, shared->pool.running_in_this_thread());
  story().runs.add();
  if (does == behaviour::returns) return number;
  if (does == behaviour::throws) throw planned_failure{number};
  if (does == behaviour::naps) {
    this_task::sleep_for(50us);
    return number;
  }
  offer_child(*shared, does);
  return number;
}

/// Hears how a wait for room ended, as the handler of `async_execute` does.
struct admission final : detail::completion_callback {
  explicit admission(job waiting) : work(waiting) {}
  ~admission() override {
    work.shared->book.require(deliveries == 1, "a waiting producer was not told once");
  }
  void deliver(detail::error_code outcome) override {
    deliveries.add();
    record_admission(work, outcome);
  }

  job work;
  counter deliveries;
};

/// Calls `action` where a handler with no executor is called: on the worker that has just run the task.
class completion final : public detail::record_listener {
 public:
  /// Does nothing if the task has already ended.
  template <class T>
  static void attach(const future<T>& result, std::function<void()> action) {
    std::unique_ptr<completion> listener(new completion(std::move(action)));
    if (detail::future_access::record(result).listen(*listener)) static_cast<void>(listener.release());
  }

  void on_ready(bool on_worker) override {
    const std::unique_ptr<completion> self(this);
    if (on_worker) action_();
  }

 private:
  explicit completion(std::function<void()> action) : action_(std::move(action)) {}

  std::function<void()> action_;
};

class producer {
 public:
  producer(const stage& shared, std::size_t index) : shared_(shared), roll_(shared.script.seed, index) {}

  void run() {
    for (std::size_t count = 0; count < shared_.script.offers; ++count) {
      const job work = new_job(shared_, draw_behaviour());
      if (roll_.one_in(4)) {
        offer(work, owning_job(work));
      } else {
        offer(work, work);
      }
      // After a refusal, so that the workers keep up and most of the jobs run.
      if (work.story().told == promise::never_runs && roll_.one_in(4)) std::this_thread::yield();
      if (window_.size() > shared_.script.window) settle_oldest();
    }
    close_group();
    while (!window_.empty()) settle_oldest();
  }

 private:
  behaviour draw_behaviour() {
    const std::size_t draw = roll_.below(2000);
    if (draw < 1) return behaviour::naps;
    if (draw < 5) return behaviour::throws;
    if (draw < 100) return behaviour::executes_child;
    if (draw < 150) return behaviour::posts_child;
    if (draw >= 1900 && shared_.script.holds_back) return behaviour::joins_child;
    return draw < 200 ? behaviour::awaits_child : behaviour::returns;
  }

  std::chrono::microseconds short_time() { return std::chrono::microseconds(roll_.below(200)); }

  task_options draw_options(job work) {
    task_options options{.priority = static_cast<int>(roll_.below(4))};
    if (roll_.one_in(8)) options.max_wait = short_time();
    // A timeout would drop the exception.
    if (roll_.one_in(8) && work.does != behaviour::throws) options.timeout = short_time();
    return options;
  }

  void close_group() {
    if (group_) join(shared_, *group_, members_);
    members_.clear();
    group_.reset();
  }

  template <class F>
  void offer_in_turn(job work, F function) {
    const std::size_t key = roll_.below(shared_.book.keys.size());
    task_options options = draw_options(work);
    options.key = std::to_string(key);
    options.tenant = std::to_string(roll_.below(4));
    auto keyed = in_turn(shared_.book, key, std::move(function));
    if (members_.size() == 8) close_group();
    if (roll_.one_in(2) && !group_) group_ = open_group(shared_, roll_.among({1, 2, unbounded}));
    if (group_ && !options.timeout && roll_.one_in(2)) {
      members_.push_back(start(work, [&] { return group_->submit(options, std::move(keyed)); }));
      if (roll_.one_in(16)) members_[roll_.below(members_.size())].cancel();
    } else if (roll_.one_in(4)) {
      record_admission(work, shared_.pool.try_execute({.key = options.key}, std::move(keyed)));
    } else {
      window_.push_back(start(work, [&] { return shared_.pool.submit(options, std::move(keyed)); }));
      if (roll_.one_in(16)) window_[roll_.below(window_.size())].cancel();
    }
  }

  template <class F>
  void offer(job work, F function) {
    if (shared_.script.holds_back && roll_.one_in(3)) return offer_in_turn(work, std::move(function));
    auto& pool = shared_.pool;
    const std::size_t draw = roll_.below(100);
    if (draw < 35) return execute(work, std::move(function));
    if (draw < 60) return post(work, std::move(function));
    if (draw < 78) return record_admission(work, pool.try_execute(std::move(function)));
    if (draw < 80) {
      const auto waiting = std::make_shared<admission>(work);
      detail::submit_when_room(pool.core(), std::move(function), waiting);
      if (roll_.one_in(4)) detail::stop_waiting_for_room(pool.core(), *waiting);
      return;
    }
    window_.push_back(start(work, [&] {
      if (draw < 93) return pool.submit(std::move(function));
      if (draw < 98) return pool.submit(draw_options(work), std::move(function));
      return pool.schedule(short_time(), std::move(function));
    }));
    // A job has one child at most, for which the ledger has room.
    if (roll_.one_in(4) && work.does == behaviour::returns) {
      const auto how = roll_.among<behaviour>(
          {behaviour::executes_child, behaviour::posts_child, behaviour::awaits_child});
      if (const auto& result = window_.back().result; result.valid()) {
        completion::attach(result, [shared = &shared_, how] { offer_child(*shared, how); });
      }
    }
    if (roll_.one_in(16))
      window_[roll_.one_in(2) ? window_.size() - 1 : roll_.below(window_.size())].cancel();
  }

  void settle_oldest() {
    window_.front().settle();
    window_.pop_front();
  }

  const stage& shared_;
  dice roll_;
  std::deque<awaited> window_;
  std::unique_ptr<group> group_;
  std::vector<awaited> members_;
};

}  // namespace

void produce(const stage& shared, std::size_t index) {
  const auto run = [&] { producer(shared, index).run(); };
  // Producers take turns to call from a thread of their own, another pool's task and its completion.
  const std::uint64_t turn = (shared.script.number + index) % 3;
  if (turn == 0) return run();
  test::test_pool other({.core_threads = 1});
  if (turn == 1) {
    other.submit(run).get();
  } else {
    const test::gate until_attached;
    completion::attach(other.submit(until_attached.waiter()), run);
  }
  other.join();
}

}  // namespace millrace::stress
