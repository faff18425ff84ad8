// The limiter, its permits and its waiters, as handles to one `limiter_state`.

#include "limits/limiter_state.hpp"
#include "limits/waiter_home.hpp"

#include <atomic>
#include <cstdint>
#include <stdexcept>
#include <string>
#include <utility>

namespace millrace::detail {
namespace {

void check_limiter_capacity(std::size_t capacity) {
  if (capacity == 0) throw std::invalid_argument("millrace: a limiter's capacity must be at least 1");
}

limiter_options checked_and_named(limiter_options options) {
  static std::atomic<std::uint64_t> unnamed{0};
  check_limiter_capacity(options.capacity);
  if (options.name.empty()) options.name = "limiter-" + std::to_string(++unnamed);
  return options;
}

}  // namespace

limiter_base::limiter_base(limiter_options options)
    : state_(std::make_shared<limiter_state>(checked_and_named(std::move(options)))) {}

limiter_base::~limiter_base() { state_->close(); }

limiter_base::permit limiter_base::try_acquire(std::size_t amount) {
  return std::move(state_->answer_at_once(amount, drop_reason::saturated)->granted);
}

void limiter_base::set_capacity(std::size_t capacity) {
  check_limiter_capacity(capacity);
  // A copy, since a waiter that this serves may destroy the limiter.
  std::shared_ptr(state_)->set_capacity(capacity);
}

limiter_stats limiter_base::stats() const { return state_->stats().value_or(limiter_stats{}); }

std::optional<limiter_stats> weak_limiter::lock() const {
  const auto state = state_.lock();
  return state ? state->stats() : std::nullopt;
}

void limiter_base::permit::reset() noexcept {
  if (const auto owner = std::move(owner_)) owner->give_back(std::exchange(amount_, 0));
}

std::optional<limiter_answer> answer_at_once(limiter_state& owner, std::size_t amount,
                                             bool may_wait) noexcept {
  return owner.answer_at_once(amount, may_wait ? std::nullopt : std::optional(drop_reason::expired));
}

void limiter_waiter::start(const std::shared_ptr<limiter_waiter>& self, std::shared_ptr<waiter_home> home) {
  limiter_waiters newcomer{self};
  self->home_ = std::move(home);
  if (self->home_ && !self->home_->add(self)) return self->abandon();
  self->owner_->join_line(newcomer);
}

const std::string& limiter_waiter::limiter_name() const noexcept { return owner_->name(); }

void limiter_waiter::cancel() noexcept { owner_->withdraw(*this, drop_reason::cancelled); }

void limiter_waiter::expire() noexcept { owner_->withdraw(*this, drop_reason::expired); }

void limiter_waiter::fail_without_timer() noexcept { owner_->withdraw(*this, drop_reason::no_thread); }

}  // namespace millrace::detail
