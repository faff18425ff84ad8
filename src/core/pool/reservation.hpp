#pragma once

#include "core/pool/notifying.hpp"
#include "core/pool/spawning.hpp"

#include <utility>

namespace millrace::detail {

/// The right to put one task into a pool, or the reason why it was refused. Use or destroy it on the thread
/// that made it.
class reservation {
 public:
  explicit reservation(drop_reason refusal) noexcept : refusal_(refusal) {}
  /// Reserves a new worker. `permits` may be null. Otherwise they are bound, and must outlive this object.
  reservation(pool_core& pool, permit_set* permits, pending_worker pending) noexcept
      : pool_(&pool), pending_(std::move(pending)), permits_(permits) {}
  /// Reserves room in the queue or among the held tasks: `verdict` is `queue` or `hold`.
  reservation(pool_core& pool, permit_set* permits, admission verdict,
              wake_rule wakes = wake_rule::as_admitted) noexcept
      : pool_(&pool), permits_(permits), held_(verdict == admission::hold), wakes_(wakes) {}
  reservation(reservation&& other) noexcept
      : refusal_(other.refusal_),
        pool_(std::exchange(other.pool_, nullptr)),
        pending_(std::move(other.pending_)),
        permits_(other.permits_),
        held_(other.held_),
        wakes_(other.wakes_) {}
  reservation& operator=(reservation&&) = delete;
  ~reservation() {
    if (pool_ != nullptr) release();
  }

  explicit operator bool() const noexcept { return refusal_ == drop_reason::none; }
  [[nodiscard]] drop_reason refusal() const noexcept { return refusal_; }

  /// Takes a prepared task. Returns false, leaving it with the caller, if it has already ended. After an
  /// exception from the queue, `work` still has its record.
  bool send(task& work);
  /// As send(), but a task that a hook or its stop token has just ended counts as accepted and then dropped,
  /// as it would have a moment later.
  bool send_or_expire(task& work);
  /// Gives up the reservation unused.
  void release() noexcept;

 private:
  bool send_held(task& work, task_record& record) noexcept;
  bool send_to_worker(task& work) noexcept;
  bool commit(task& work);

  drop_reason refusal_ = drop_reason::none;
  pool_core* pool_ = nullptr;  // Null once the reservation is used or released.
  pending_worker pending_;
  permit_set* permits_ = nullptr;
  bool held_ = false;
  wake_rule wakes_ = wake_rule::as_admitted;
};

}  // namespace millrace::detail
