#pragma once

// Starting a worker's thread.

#include "core/pool/pool_core.hpp"

#include <exception>
#include <memory>
#include <string>
#include <utility>

namespace millrace::detail {

struct thread_launch;

/// A new worker whose thread waits for its first task. Destroying this lets the thread go on without one.
class pending_worker {
 public:
  pending_worker() noexcept = default;
  explicit pending_worker(std::shared_ptr<thread_launch> launch) noexcept : launch_(std::move(launch)) {}
  pending_worker(pending_worker&&) noexcept = default;
  pending_worker& operator=(pending_worker&&) = delete;
  ~pending_worker() { begin({}); }

  explicit operator bool() const noexcept { return launch_ != nullptr; }
  void begin(task first) noexcept;

 private:
  std::shared_ptr<thread_launch> launch_;
};

/// A thread that the scheduler has yet to be told of, or the reason why there is none.
struct new_thread {
  pending_worker pending{};
  thread_handle handle{};
  std::string name{};
  std::exception_ptr failure{};
};

new_thread make_thread(pool_core& pool, const spawn_order& order) noexcept;

enum class spawn_as : bool { idle, running };
/// Whether a failed start that leaves work without a worker goes to `on_uncaught`.
enum class on_stranding : bool { keep_quiet, report };

/// Carries out `order`, and reports the outcome to the scheduler. Returns an empty worker on failure.
pending_worker spawn(pool_core& pool, const spawn_order& order, spawn_as how,
                     on_stranding stranding = on_stranding::report) noexcept;

/// Starts one idle worker, if `cause` calls for it.
bool spawn_for(pool_core& pool, spawn_cause cause) noexcept;
/// Carries out `effects::spawn`.
void spawn_for_effect(pool_core& pool, spawn_cause cause) noexcept;

}  // namespace millrace::detail
