// The load: numbered jobs, offered in every way that a pool takes work.

#include "stress/soak/round.hpp"
#include "support/errors.hpp"

#include <deque>
#include <memory>
#include <thread>

namespace millrace::stress {
namespace {

using namespace std::chrono_literals;

enum class behaviour : std::uint8_t { returns, throws, naps, executes_child, awaits_child, posts_child };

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

/// Counts a worker as busy, once however many tasks it runs inside one another.
class busy_scope {
 public:
  explicit busy_scope(const stage& shared)
      : book_(shared.book), counted_(depth_++ == 0 && shared.pool.running_in_this_thread()) {
    if (counted_)
      book_.require(book_.busy_workers.add() < shared.script.max_threads, "too many workers ran at once");
  }
  busy_scope(const busy_scope&) = delete;
  ~busy_scope() {
    if (counted_) book_.busy_workers.subtract();
    --depth_;
  }

 private:
  static inline thread_local int depth_ = 0;
  ledger& book_;
  bool counted_;
};

std::uint32_t job::operator()() const {
  const busy_scope busy(*shared);
  story().runs.add();
  if (does == behaviour::returns) return number;
  if (does == behaviour::throws) throw planned_failure{number};
  if (does == behaviour::naps) {
    this_task::sleep_for(50us);
    return number;
  }
  const job child = new_job(*shared, behaviour::returns);
  if (does == behaviour::executes_child) execute(child, child);
  if (does == behaviour::posts_child) post(child, child);
  if (does == behaviour::awaits_child) start(child, [&] { return shared->pool.submit(child); }).settle();
  return number;
}

/// Hears how a wait for room ended, as the handler of `async_execute` does.
struct admission final : detail::notice {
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
    while (!window_.empty()) settle_oldest();
  }

 private:
  behaviour draw_behaviour() {
    const std::size_t draw = roll_.below(2000);
    if (draw < 1) return behaviour::naps;
    if (draw < 5) return behaviour::throws;
    if (draw < 100) return behaviour::executes_child;
    if (draw < 150) return behaviour::posts_child;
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

  template <class F>
  void offer(job work, F function) {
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
};

}  // namespace

void produce(const stage& shared, std::size_t index) { producer(shared, index).run(); }

}  // namespace millrace::stress
