#include <millrace/detail/completion_visit.hpp>

#include "runtime/thread_context.hpp"

#include <cstddef>
#include <utility>

namespace millrace::detail {

pool_core* completion_visit::take_last_tracked_pool() noexcept {
  return std::exchange(this_thread().last_tracked, nullptr);
}

void completion_visit::enter() noexcept {
  // The destructor joins the workers, and only they run a handler inline.
  if (this_worker(*pool_) != nullptr) return;
  pin_ = pool_->weak_from_this().lock();
  if (!pin_) return;
  pool_->completion_visits().fetch_add(1);
  outer_ = std::exchange(per_thread<const completion_visit*>(), this);
}

void completion_visit::end() noexcept {
  per_thread<const completion_visit*>() = outer_;
  pool_->completion_visits().fetch_sub(1);
}

void completion_visit::wait_for_others(pool_core& pool) noexcept {
  std::size_t own = 0;
  for (const auto* visit = per_thread<const completion_visit*>(); visit != nullptr; visit = visit->outer_) {
    if (visit->pool_ == &pool) ++own;
  }
  for (backoff patience; pool.completion_visits().load() > own;) patience.wait();
}

}  // namespace millrace::detail
