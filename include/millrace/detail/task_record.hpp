#pragma once

#include <millrace/detail/recycler.hpp>
#include <millrace/detail/spin_lock.hpp>
#include <millrace/duration.hpp>
#include <millrace/task_options.hpp>

#include <boost/smart_ptr/intrusive_ptr.hpp>

#include <cstdint>
#include <exception>
#include <memory>
#include <mutex>
#include <optional>
#include <source_location>
#include <stop_token>
#include <string>
#include <utility>

namespace millrace {
class task;
}

namespace millrace::detail {

struct braced_task_options;
class fifo_queue;
class pending_wake;
class task_owner;
class record_extras;

/// Why a task ended without a result of its own.
enum class drop_reason : std::uint8_t {
  none,
  saturated,
  shut_down,
  no_thread,
  evicted,
  expired,
  cancelled,
  timed_out
};

/// Where a pool keeps a waiting task.
enum class task_location : std::uint8_t {
  queue,
  delay_queue,
  waiter_queue,
  held,       ///< It waits for a permit, or has just got its last and is on its way to the queue.
  in_transit  ///< Its submitter is trying to queue it, so it may not be claimed yet.
};

/// The name and sizes of a pool, for an error message that is only built if somebody asks for it.
using pool_description = std::shared_ptr<const std::string>;

/// What an operation that a coroutine has started means to that coroutine.
enum class await_role : std::uint8_t {
  callback,  ///< It does not wait for the operation.
  optional,  ///< The operation may end without the task.
  required
};

/// See `task_info`.
struct task_ids {
  std::uint64_t own = 0, parent = 0;
};

/// Where a task is in one pool.
struct task_place {
  std::optional<task_location> location{};  ///< Empty unless it waits there.
  bool is_running = false;
  bool has_timeout = false;
};

enum class task_phase : std::uint8_t { waiting, running, finished, dropped };

/// What a review of the blocked waits sees of a task.
struct task_progress {
  [[nodiscard]] bool is_waiting() const noexcept { return phase == task_phase::waiting; }
  [[nodiscard]] bool has_ended() const noexcept { return phase >= task_phase::finished; }

  task_phase phase = task_phase::waiting;
  std::shared_ptr<task_owner> pool{};  ///< Null unless one holds or runs it.
  std::uint32_t blocked_thread = 0;    ///< See mark_blocked().
  bool has_timeout = false;
  bool expires = false;    ///< It will not wait to start for ever.
  bool times_out = false;  ///< By a timeout of its own, its group's or its parent's.
};

/// Told once that a record has its outcome.
class record_listener {
 public:
  /// `on_worker`: the caller has just run the task for a pool, and may go on to run a completion handler.
  /// Only then may this throw.
  virtual void on_ready(bool on_worker) = 0;
  /// Under the record's lock. See task_record::announce_move().
  virtual void on_moved(pending_wake& /*wake*/) noexcept {}

 protected:
  ~record_listener() = default;
  /// Inside on_ready(), the pool that ended the task, if that is known.
  [[nodiscard]] const task_owner* sender() const noexcept { return sender_; }

 private:
  friend class task_record;
  record_listener* next_ = nullptr;
  const task_owner* sender_ = nullptr;
};

/// The shared state of a task that has a future, options or a coroutine.
///
/// A record leaves `waiting` once, by claim() or by begin_drop(). Whoever makes that step owns the body and
/// must publish an outcome, which is how every task ends exactly once. Only a repeating task goes back to
/// `waiting`. Only a timeout publishes the outcome early, while the task still runs.
class task_record : public recycled {
 public:
  task_record(const task_record&) = delete;
  task_record& operator=(const task_record&) = delete;

  // A holder already owns a reference, so taking another orders nothing.
  void retain() noexcept { references_.fetch_add(1, relaxed); }
  void release() noexcept {
    // Each holder's writes happen before the last one's delete. A sole holder has nobody to tell.
    const std::uint64_t before = references_.load(acquire) == 1 ? 1 : references_.fetch_sub(1, acq_rel);
    if (before == 1) {
      delete this;
    } else if (before % was_shared_weakly == 1) [[unlikely]] {
      leave_to_weak_holders();
    }
  }

  // For the holder of the future.

  /// Acquire pairs with the release in publish().
  [[nodiscard]] bool ready() const noexcept { return ready_.load(acquire); }
  void wait();
  /// Runs no task, unless `caller_runs` has deferred this one on this thread. src/wait defines both waits.
  bool wait_for(time_point real_deadline);

  /// Whether this is a forked child, and only the parent can end the task.
  [[nodiscard]] bool left_in_parent() noexcept;
  bool cancel() noexcept;
  /// False, without keeping `listener`, if the outcome is already there.
  bool listen(record_listener& listener) noexcept;
  /// False if `listener` has been told or is about to be.
  bool forget(record_listener& listener) noexcept;
  /// The failure, or null. Needs ready().
  std::exception_ptr take_error() noexcept;
  /// The error of a task whose reason() is `timed_out`.
  std::exception_ptr timeout_error() noexcept;
  [[nodiscard]] bool succeeded() const noexcept;
  [[nodiscard]] bool stop_requested() noexcept;

  // For waits.
  [[nodiscard]] task_place place_in(const task_owner& pool) noexcept;
  /// The task's next move requests a review of the blocked waits. With `end_matters`, so does its end.
  task_progress watch(bool end_matters) noexcept;
  /// Tells the waits that name or need the task that it may be able to run, or to resume.
  void announce_move() noexcept;
  /// Tells those that need it that it now needs more.
  void announce_need() noexcept;
  /// The task is on the stack of the thread with that number, which has blocked there.
  void mark_blocked(std::uint32_t thread) noexcept;
  void unmark_blocked(std::uint32_t thread) noexcept;
  /// While the result owns its lock, any thread may read the options. It does not while they may be
  /// unfinished.
  [[nodiscard]] std::unique_lock<spin_lock> lock_options() noexcept;
  /// Its name and origin, for a message.
  [[nodiscard]] std::string describe();

  // For the holder of the task: the thread that has the `task` object.
  record_extras& extras();
  [[nodiscard]] record_extras* extras_if_any() const noexcept { return extras_.get(); }
  void set_options(task_options&& options);
  void set_options(const braced_task_options& options);

  /// Names the pool that answers for the task. False if it has already ended.
  bool attach(task_owner& pool, task_location location) noexcept;
  /// attach() and a push in one step, which no other thread can come between. False, doing nothing, if the
  /// task has ended or the queue refuses it. `work` has this record.
  bool try_push(task_owner& pool, fifo_queue& queue, task& work, bool has_reservation);
  /// Takes it out of its pool's care, and sets the error it gets if it is then destroyed unrun.
  bool detach(drop_reason reason, pool_description pool) noexcept;
  /// Whether it was ever detached. Its future may then be in use while it is submitted.
  [[nodiscard]] bool handed_back() const noexcept { return parting_reason_ != drop_reason::none; }
  [[nodiscard]] bool waiting() noexcept;

  /// Empty unless it waits in `pool`.
  [[nodiscard]] std::optional<task_location> location_in(const task_owner& pool) noexcept;
  /// Notes that a `held` or `in_transit` task is now in the queue of `pool`. If it has ended meanwhile, this
  /// takes it out again, since whoever ended it did not look there.
  void announce_queued(task_owner& pool) noexcept;
  [[nodiscard]] drop_reason reason() noexcept;
  /// Whether it ended without running. One that was cut short has a reason() too.
  [[nodiscard]] bool dropped() noexcept;
  bool claim() noexcept;
  /// Claims it only while it is in the queue of `pool`.
  bool claim_in_queue(const task_owner& pool) noexcept;
  /// Runs the body of a claimed task, inside its decoration. Returns what it threw.
  std::exception_ptr run_body() noexcept;
  /// Destroys the function of a claimed task. `permits_in` is the pool whose permits it still has, or null.
  void destroy_body(task_owner* permits_in = nullptr) noexcept;
  /// Publishes the outcome of a claimed task, after destroy_body().
  void finish(std::exception_ptr error, bool on_worker);
  /// Puts a repeating task back to `waiting`, unless it was asked to stop.
  bool rearm() noexcept;

  /// For a task that the caller has taken from its pool. If true, end_drop() must follow.
  bool begin_drop(drop_reason reason, pool_description pool) noexcept;
  /// `pool`, if there is one, hears of a completion that is lost.
  void end_drop(const task_owner* pool, std::exception_ptr error = nullptr) noexcept;
  /// Ends a waiting task wherever it is. `none` stands for the reason that detach() left.
  bool drop(drop_reason reason, pool_description pool = nullptr) noexcept {
    return drop(reason, std::move(pool), nullptr);
  }
  /// Ends a waiting task, or cuts a running one short. `pool` counts it before anybody is told.
  void time_out(task_owner& pool, pool_description description) noexcept;

  /// True for the first request made of a task that has not ended.
  bool request_stop() noexcept;
  /// No stop is possible any more once the task has finished without a request.
  std::stop_token stop_token();
  /// Whether this thread is inside the task, so that waiting for it would never end.
  [[nodiscard]] bool running_here() const noexcept;

  /// Runs the user's function and keeps its value.
  virtual void invoke() = 0;

  /// The key by which the container that holds the task finds it, and zero while none does. Only that
  /// container writes it, under its own guard.
  atomic<std::uint64_t> position{0};
  /// The position of a task that a user's queue is being handed. If the queue destroys it, it is not dropped.
  static constexpr std::uint64_t being_pushed = UINT64_MAX;

  const task_ids ids;
  // Set before the record is shared. The small fields, here and below, are ordered to leave no padding.
  std::source_location origin;
  bool has_future = false;
  bool is_resumable = false;  ///< It goes on after invoke() has returned, without a worker: a coroutine task.
  bool is_repeating = false;  ///< It may go back to `waiting` after a run: a periodic task.

  /// A timer, a stop token or a supervisor knows of the task, so another thread may end it while it is being
  /// submitted. Only the holder of the task uses this.
  bool is_exposed = false;

 protected:
  task_record() noexcept;
  virtual ~task_record();

  virtual void destroy_function() noexcept = 0;
  virtual void destroy_value() noexcept = 0;
  [[nodiscard]] virtual bool has_value() const noexcept = 0;
  /// Whether destroy_function() may run user code.
  [[nodiscard]] virtual bool function_has_destructor() const noexcept { return true; }

 private:
  friend class weak_record;
  using phase = task_phase;

  // `references_` has the owners' count, then a bit that the last owner clears, then the weak holders' count.
  static constexpr std::uint64_t was_shared_weakly = std::uint64_t{1} << 32U,
                                 weak_unit = 2 * was_shared_weakly;
  void retain_weakly() noexcept;
  void release_weakly() noexcept;
  bool try_retain() noexcept;
  void leave_to_weak_holders() noexcept;

  bool drop(drop_reason reason, pool_description pool, task_owner* timed_out_in) noexcept;
  void cut_short(task_owner& pool, pool_description description) noexcept;
  void announce_move(std::unique_lock<spin_lock>& lock) noexcept;
  void tell_review(std::unique_lock<spin_lock>& lock, bool wanted) noexcept;
  void tell_hooks_of_end() noexcept;
  record_listener* publish() noexcept;
  static void tell(record_listener* listeners, bool on_worker, const task_owner* pool = nullptr);

  atomic<std::uint64_t> references_{1};
  std::unique_ptr<record_extras> extras_;  // Belongs to the holder of the task.
  atomic<bool> ready_{false};

  spin_lock guard_;  // Guards all below. Once ready_ is set, the outcome belongs to the future.
  phase phase_ = phase::waiting;
  task_location location_ = task_location::queue;
  drop_reason reason_ = drop_reason::none;
  drop_reason parting_reason_ = drop_reason::none;  // Only the holder of the task writes it.
  bool stop_requested_ = false;
  bool taken_ = false;
  bool moves_are_watched_ = false, end_is_watched_ = false;
  std::uint32_t blocked_thread_ = 0;
  [[no_unique_address]] race_probe outcome_probe_;
  task_owner* owner_ =
      nullptr;  // Alive while phase_ is `waiting`: a pool locks each record that it gives up.
  record_listener* listeners_ = nullptr;
  std::stop_source stop_{std::nostopstate};
  std::exception_ptr error_;
  pool_description description_;
};

inline void intrusive_ptr_add_ref(task_record* record) noexcept { record->retain(); }
inline void intrusive_ptr_release(task_record* record) noexcept { record->release(); }
using record_ptr = boost::intrusive_ptr<task_record>;

}  // namespace millrace::detail
