#include "limits/limiter_state.hpp"

#include "core/task/uncaught.hpp"
#include "limits/waiter_home.hpp"

#include <utility>

namespace millrace::detail {

limiter_state::limiter_state(limiter_options options)
    : max_waiters_(options.max_waiters),
      figures_{.name = std::move(options.name), .capacity = options.capacity} {}

std::optional<limiter_answer> limiter_state::answer_at_once(std::size_t amount,
                                                            std::optional<drop_reason> if_busy) noexcept {
  std::unique_lock lock(guard_);
  const std::optional<drop_reason> verdict = verdict_on(amount, if_busy);
  if (!verdict) return std::nullopt;
  count(*verdict, amount);
  lock.unlock();
  if (*verdict != drop_reason::none) return limiter_answer{.error = code_of(*verdict)};
  return limiter_answer{.granted = {shared_from_this(), amount}};
}

void limiter_state::join_line(limiter_waiters& newcomer) noexcept {
  limiter_waiter& subject = *newcomer.front();
  std::unique_lock lock(guard_);
  if (!subject.outcome_) {
    if (const auto verdict = verdict_on(subject.amount_, std::nullopt)) {
      decide(subject, *verdict);
    } else {
      subject.place_in_line_ = newcomer.begin();
    }
  }
  limiter_waiters& list = subject.outcome_ ? decided_ : line_;
  list.splice(list.end(), newcomer);
  serve_line(std::move(lock));
}

void limiter_state::withdraw(limiter_waiter& leaver, drop_reason why) noexcept {
  std::unique_lock lock(guard_);
  if (leaver.outcome_) return;
  decide(leaver, why);
  serve_line(std::move(lock));
}

void limiter_state::give_back(std::size_t amount) noexcept {
  std::unique_lock lock(guard_);
  figures_.in_use -= amount;
  serve_line(std::move(lock));
}

void limiter_state::set_capacity(std::size_t capacity) noexcept {
  std::unique_lock lock(guard_);
  if (capacity < std::exchange(figures_.capacity, capacity)) {
    for (auto next = line_.begin(); next != line_.end();) {
      limiter_waiter& subject = **next++;
      if (subject.amount_ > capacity) decide(subject, drop_reason::saturated);
    }
  }
  serve_line(std::move(lock));
}

void limiter_state::close() noexcept {
  std::unique_lock lock(guard_);
  closed_ = true;
  while (!line_.empty()) decide(*line_.front(), drop_reason::cancelled);
  serve_line(std::move(lock));
}

std::optional<limiter_stats> limiter_state::stats() const {
  const std::lock_guard lock(guard_);
  if (closed_) return std::nullopt;
  limiter_stats copy = figures_;
  copy.waiters = line_.size();
  return copy;
}

bool limiter_state::fits(std::size_t amount) const noexcept {
  return amount <= figures_.capacity && figures_.in_use <= figures_.capacity - amount;
}

/// `drop_reason::none` grants the request, and no verdict has it wait.
std::optional<drop_reason> limiter_state::verdict_on(std::size_t amount,
                                                     std::optional<drop_reason> if_busy) const noexcept {
  if (closed_) return drop_reason::cancelled;
  if (amount == 0 || (line_.empty() && fits(amount))) return drop_reason::none;
  if (amount > figures_.capacity) return drop_reason::saturated;
  if (if_busy) return if_busy;
  if (line_.size() >= max_waiters_) return drop_reason::saturated;
  return std::nullopt;
}

void limiter_state::count(drop_reason verdict, std::size_t amount) noexcept {
  if (verdict == drop_reason::none) {
    figures_.in_use += amount;
    ++figures_.acquired;
  } else if (verdict == drop_reason::cancelled) {
    ++figures_.cancelled;
  } else if (verdict == drop_reason::expired) {
    ++figures_.expired;
  } else {
    ++figures_.rejected;
  }
}

void limiter_state::decide(limiter_waiter& subject, drop_reason verdict) noexcept {
  count(verdict, subject.amount_);
  subject.outcome_ = code_of(verdict);
  if (subject.place_in_line_) decided_.splice(decided_.end(), line_, *subject.place_in_line_);
}

/// Ends every change: grants what now fits, and tells those who have an outcome.
void limiter_state::serve_line(std::unique_lock<mutex> lock) noexcept {
  while (!line_.empty() && fits(line_.front()->amount_)) decide(*line_.front(), drop_reason::none);
  if (std::exchange(delivering_, true)) return;
  while (!decided_.empty()) {
    limiter_waiters batch;
    batch.swap(decided_);
    lock.unlock();
    for (; !batch.empty(); batch.pop_front()) deliver(*batch.front());
    lock.lock();
  }
  delivering_ = false;
}

void limiter_state::deliver(limiter_waiter& subject) noexcept {
  limiter_answer answer{.error = *subject.outcome_};
  if (!answer.error) answer.granted = {subject.owner_, subject.amount_};
  if (subject.home_ && !subject.home_->begin_delivery(subject)) return;
  try {
    subject.deliver(std::move(answer));
  } catch (...) {
    log_uncaught(caught_exception(), {});
  }
  if (subject.home_) subject.home_->end_delivery(subject);
}

}  // namespace millrace::detail
