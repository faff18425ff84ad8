#include "core/pool/pool_core.hpp"
#include "core/task/outcomes.hpp"
#include "core/task/running.hpp"

#include <millrace/detail/strand_bound.hpp>

#include <exception>
#include <list>
#include <memory>
#include <mutex>
#include <optional>
#include <stdexcept>
#include <string>
#include <utility>

namespace millrace::detail {

strand_bound::strand_bound(pool_core& pool, std::size_t limit) : pool_(&pool), limit_(limit) {
  if (limit == 0) throw std::invalid_argument("millrace: a bounded_strand's limit must be at least 1");
}

error_code strand_bound::take() noexcept {
  // is_open() needs outstanding work, which the caller holds.
  const bool open = pool_->outstanding().is_open();
  for (std::size_t seen = size_.load(); open && seen < limit_;) {
    if (size_.compare_exchange_weak(seen, seen + 1)) {
      pool_->drops().accepted_as_handlers.add_shared();
      return {};
    }
  }
  pool_->drops().rejected.add_shared();
  return open ? errc::saturated : errc::shut_down;
}

std::exception_ptr strand_bound::describe(error_code refusal) const noexcept {
  try {
    const std::string strand = ", bounded_strand of " + std::to_string(limit_);
    return error_of(refusal, std::make_shared<const std::string>(*pool_->describe() + strand));
  } catch (const std::bad_alloc&) {
    return std::current_exception();
  }
}

bool strand_bound::hold(strand_entry entry) {
  // Entries are allocated and destroyed outside the lock.
  std::list<strand_entry> arrival;
  std::list<strand_entry> spent;
  arrival.push_back(std::move(entry));
  const std::lock_guard lock(guard_);
  // Sweep only when half of the entries are spent, so that the cost for each entry is constant.
  if (held_.size() > 2 * size()) {
    for (auto next = held_.begin(); next != held_.end();) {
      const auto current = next++;
      if (current->spent()) spent.splice(spent.end(), held_, current);
    }
  }
  held_.splice(held_.end(), arrival);
  return !holding_.exchange(true);
}

strand_overflow::~strand_overflow() {
  while (take()) {
  }
}

std::optional<strand_entry> strand_overflow::take() noexcept {
  while (bound_) {
    std::list<strand_entry> first;
    std::unique_lock lock(bound_->guard_);
    if (bound_->held_.empty()) {
      bound_->holding_.store(false);
      lock.unlock();
      bound_.reset();
    } else {
      first.splice(first.end(), bound_->held_, bound_->held_.begin());
      lock.unlock();
      if (!first.front().spent()) return std::move(first.front());
    }
  }
  return std::nullopt;
}

/// A reservation that either the strand or the end of the task gives back, whichever comes first.
class strand_reservation::shared final : public record_listener {
 public:
  explicit shared(std::shared_ptr<strand_bound> bound) noexcept : bound_(std::move(bound)) {}

  static void listen(const std::shared_ptr<shared>& place, task_record& record) noexcept {
    place->until_told_ = place;
    if (!record.listen(*place)) place->on_ready(false);
  }

  /// Called when the strand's entry runs, or is destroyed.
  void give_back() noexcept {
    if (held_.exchange(false)) return bound_->give_back();
    bound_->remove_spent_entry();
  }

  void on_ready(bool /*on_worker*/) override {
    const auto self = std::move(until_told_);
    if (!held_.exchange(false)) return;
    bound_->add_spent_entry();
    bound_->give_back();
  }

 private:
  std::shared_ptr<strand_bound> bound_;
  atomic<bool> held_{true};
  std::shared_ptr<shared> until_told_;
};

strand_reservation::strand_reservation(const std::shared_ptr<strand_bound>& bound) noexcept
    : refusal_(bound->take()), bound_(refusal_ ? nullptr : bound) {}

void strand_reservation::give_back() noexcept {
  if (const auto bound = std::move(bound_)) bound->give_back();
  if (const auto place = std::move(shared_)) place->give_back();
}

void strand_reservation::free_when_ended(const task& work) {
  if (!bound_) return;
  shared_ = std::make_shared<shared>(bound_);
  bound_.reset();
  shared::listen(shared_, *task_access::record(work));
}

void strand_entry::operator()() {
  place_.give_back();
  task_record* record = task_access::record(work_);
  if (record == nullptr) return work_();
  const task running = std::move(work_);
  run_detached(*record, true);
}

void fail_unrun(task work, std::exception_ptr error) noexcept {
  task_record& record = *task_access::record(work);
  if (record.begin_drop(drop_reason::saturated, nullptr)) record.end_drop(nullptr, std::move(error));
}

}  // namespace millrace::detail
