#include "asio_support/completion_thread.hpp"
#include "core/pool/thread_context.hpp"

#include <millrace/detail/completion_guard.hpp>

#include <cstddef>
#include <utility>

namespace millrace::detail {

void completion_guard::enter() noexcept {
  // The destructor joins the workers, and only they run a handler inline.
  if (this_worker(*pool_) != nullptr) return;
  pin_ = pool_->weak_from_this().lock();
  if (!pin_) return;
  service_of<pool_completions>(*pool_).guards.fetch_add(1);
  outer_ = std::exchange(per_thread<const completion_guard*>(), this);
}

void completion_guard::end() noexcept {
  per_thread<const completion_guard*>() = outer_;
  service_of<pool_completions>(*pool_).guards.fetch_sub(1);
}

void completion_guard::wait_for_others(pool_core& pool) noexcept {
  std::size_t own = 0;
  for (const auto* guard = per_thread<const completion_guard*>(); guard != nullptr; guard = guard->outer_) {
    if (guard->pool_ == &pool) ++own;
  }
  for (backoff pause; service_of<pool_completions>(pool).guards.load() > own;) pause.wait();
}

}  // namespace millrace::detail
