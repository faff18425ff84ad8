#include "time/wall_thread.hpp"

#include <mutex>
#include <utility>

namespace millrace::detail {

void wall_thread::start(const std::string& pool_name, const os::inherited_attributes* attributes,
                        std::function<wall_time()> look) {
  const std::lock_guard lock(guard_);
  if (thread_ || closed_) return;
  auto run = [this, look = std::move(look)] {
    while (!closed()) sleeper_.park_until(look());
  };
  thread_ = os::start_thread(pool_name + "-wall", std::move(run), {}, attributes);
}

void wall_thread::close() noexcept {
  std::unique_lock lock(guard_);
  closed_ = true;
  thread_handle thread = std::move(thread_);
  lock.unlock();
  if (!thread) return;
  sleeper_.unpark();
  thread.join();
}

bool wall_thread::closed() noexcept {
  const std::lock_guard lock(guard_);
  return closed_;
}

}  // namespace millrace::detail
