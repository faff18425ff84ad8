#pragma once

#include "core/queues/fifo_queue.hpp"

#include <array>
#include <bit>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>

namespace millrace::detail {

/// What an idle worker could take. A lone job is the only one in another worker's queue.
struct stealable {
  std::size_t jobs = 0;
  std::size_t lone_jobs = 0;
};

/// Where a running worker is in its search for a queue whose owner has stopped taking from it.
struct stall_probe {
  std::optional<std::size_t> queue;
  std::optional<std::uint64_t> removed;  ///< The queue's removed() at the first of two checks.
};

/// The unbounded queues of handlers: a shared one, and a local one for each worker, from which the other
/// workers steal. Thread-safe.
///
/// A local queue outlasts its worker, so nothing needs to move when one retires.
class handler_queues {
 public:
  static constexpr std::size_t most_local = 64;  // Further workers share these queues.

  /// Call before the worker's thread starts. Calls must not overlap.
  void add_worker(std::size_t worker);

  [[nodiscard]] fifo_queue& shared() noexcept { return shared_; }

  /// Returns how many jobs the worker's queue then holds.
  [[gnu::always_inline]] std::size_t push_local(std::size_t worker, task& work) {
    fifo_queue& own = local_for_pushing(worker);
    own.force_push(work);
    return own.size();
  }

  [[gnu::always_inline]] bool try_pop(std::size_t worker, bool shared_first, task& out) noexcept {
    if (shared_first && shared_.try_pop(out)) return true;
    return local(worker).try_pop(out) || (!shared_first && shared_.try_pop(out));
  }
  /// Pops the first job of the worker's queue or of the shared queue, if `wanted` accepts it.
  bool try_pop_if(std::size_t worker, bool (*wanted)(const task&), task& out) noexcept {
    return local(worker).try_pop_if(wanted, out) || shared_.try_pop_if(wanted, out);
  }

  /// For when no worker pops its own queue. Local queues come first, since only the shared one is refilled.
  bool try_pop_any(task& out) noexcept;

  /// Takes one job from another worker, and moves up to half of the rest to this worker's queue.
  bool try_steal(std::size_t worker, bool take_lone, task& out) noexcept;
  /// As try_steal(), from a queue that nobody has popped since the last call with this `probe`.
  bool try_steal_stalled(std::size_t worker, stall_probe& probe, task& out) noexcept;

  /// May be stale.
  [[nodiscard]] std::size_t size() const noexcept { return shared_.size() + size_of_local_queues(); }
  [[nodiscard]] std::size_t size_of_local_queues() const noexcept;
  [[nodiscard]] std::size_t size_of_local_queue(std::size_t worker) const noexcept {
    return local_[worker % most_local]->size();
  }
  /// Whether the worker could take a job without stealing.
  [[gnu::always_inline]] bool has_own_jobs(std::size_t worker) const noexcept {
    return !shared_.looks_empty() || !local(worker).looks_empty();
  }
  [[nodiscard]] bool has_jobs_for(std::size_t worker) const noexcept {
    return shared_.size() != 0 || find_victim(worker, worker, 2) != most_local;
  }
  /// Ordered against every push, like run_queue::synced_size(), but writes nothing. `worker` may be SIZE_MAX.
  [[nodiscard]] stealable synced_stealable(std::size_t worker) const noexcept;
  /// Changes whenever a job is taken.
  [[nodiscard]] std::uint64_t removed() const noexcept;
  [[nodiscard]] bool has_been_used() const noexcept {
    return shared_.pushed() != 0 || used_.load(relaxed) != 0;
  }
  [[nodiscard]] std::size_t queues_in_use() const noexcept {
    return 1 + static_cast<std::size_t>(std::popcount(used_.load(relaxed)));
  }

  void for_each_queue(std::invocable<fifo_queue&> auto visit) {
    visit(shared_);
    for_each_local([&](std::size_t /*index*/, fifo_queue& queue) { visit(queue); });
  }

 private:
  [[nodiscard]] fifo_queue& local(std::size_t worker) const noexcept { return *local_[worker % most_local]; }

  [[gnu::always_inline]] fifo_queue& local_for_pushing(std::size_t worker) noexcept {
    const std::uint64_t bit = std::uint64_t{1} << (worker % most_local);
    if ((used_.load() & bit) == 0) [[unlikely]]
      used_.fetch_or(bit);
    return local(worker);
  }

  void for_each_local(std::invocable<std::size_t, fifo_queue&> auto visit) const {
    for (std::uint64_t left = used_.load(); left != 0; left &= left - 1) {
      const auto index = static_cast<std::size_t>(std::countr_zero(left));
      visit(index, *local_[index]);
    }
  }

  /// The first queue after `start`, going round, that is not the worker's and holds at least `least` jobs.
  /// `most_local` if there is none.
  [[nodiscard]] std::size_t find_victim(std::size_t worker, std::size_t start,
                                        std::size_t least) const noexcept;
  bool steal_from(fifo_queue& victim, std::size_t worker, task& out) noexcept;

  fifo_queue shared_;
  /// A bit for each local queue that has ever held a job. Other threads read only those queues.
  alignas(line_size) atomic<std::uint64_t> used_{0};
  std::array<std::unique_ptr<fifo_queue>, most_local> local_;
};

}  // namespace millrace::detail
