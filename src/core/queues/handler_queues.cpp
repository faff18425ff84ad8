#include "core/queues/handler_queues.hpp"

namespace millrace::detail {

void handler_queues::add_worker(std::size_t worker) {
  if (worker < most_local && !local_[worker]) local_[worker] = std::make_unique<fifo_queue>();
}

bool handler_queues::try_pop_any(task& out) noexcept {
  for_each_local([&out](std::size_t /*index*/, fifo_queue& queue) {
    if (!out) queue.try_pop(out);
  });
  return out || shared_.try_pop(out);
}

bool handler_queues::try_steal(std::size_t worker, bool take_lone, task& out) noexcept {
  const std::size_t victim = find_victim(worker, worker, take_lone ? 1 : 2);
  return victim != most_local && steal_from(*local_[victim], worker, out);
}

// Each call reads one queue, so that the cost to the queues' owners does not grow with the number of workers.
bool handler_queues::try_steal_stalled(std::size_t worker, stall_probe& probe, task& out) noexcept {
  if (!probe.removed) {
    const std::size_t next = find_victim(worker, probe.queue.value_or(worker), 0);
    if (next != most_local) probe = {next, local_[next]->removed()};
    return false;
  }
  fifo_queue& suspect = local(probe.queue.value_or(worker));
  const bool stolen = suspect.removed() == probe.removed && steal_from(suspect, worker, out);
  probe.removed = stolen ? std::optional(suspect.removed()) : std::nullopt;
  return stolen;
}

std::size_t handler_queues::find_victim(std::size_t worker, std::size_t start,
                                        std::size_t least) const noexcept {
  const std::size_t first = (start + 1) % most_local;
  const std::uint64_t others = used_.load() & ~(std::uint64_t{1} << (worker % most_local));
  for (std::uint64_t left = std::rotr(others, static_cast<int>(first)); left != 0; left &= left - 1) {
    const std::size_t index = (first + static_cast<std::size_t>(std::countr_zero(left))) % most_local;
    if (least == 0 || local_[index]->size() >= least) return index;
  }
  return most_local;
}

bool handler_queues::steal_from(fifo_queue& victim, std::size_t worker, task& out) noexcept {
  if (!victim.try_pop(out)) return false;
  if (const std::size_t half = victim.size() / 2; half != 0) victim.move_to(local_for_pushing(worker), half);
  return true;
}

std::size_t handler_queues::size_of_local_queues() const noexcept {
  std::size_t total = 0;
  for_each_local([&total](std::size_t /*index*/, const fifo_queue& queue) { total += queue.size(); });
  return total;
}

stealable handler_queues::synced_stealable(std::size_t worker) const noexcept {
  stealable found{.jobs = shared_.size_after_pushes()};
  for_each_local([&](std::size_t index, const fifo_queue& queue) {
    const std::size_t size = queue.size_after_pushes();
    const bool own = worker != SIZE_MAX && index == worker % most_local;
    (size == 1 && !own ? found.lone_jobs : found.jobs) += size;
  });
  return found;
}

std::uint64_t handler_queues::removed() const noexcept {
  std::uint64_t total = shared_.removed();
  for_each_local([&total](std::size_t /*index*/, const fifo_queue& queue) { total += queue.removed(); });
  return total;
}

}  // namespace millrace::detail
