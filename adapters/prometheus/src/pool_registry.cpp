#include <millrace/pool_registry.hpp>

#include <millrace/detail/utf8.hpp>

#include <stdexcept>
#include <utility>

// A pool_control may be the last owner of a pool's hooks, whose destructors are the user's code. So each one
// made under the lock is declared before it, and dies after it is released.

namespace millrace {

void pool_registry::add(const weak_pool& pool) {
  const auto added = pool.lock();
  if (!added) return;
  const std::string name = detail::valid_utf8(added->name());

  std::vector<pool_control> live;
  const std::lock_guard lock(mutex_);
  live.reserve(pools_.size());
  std::erase_if(pools_, [&live](const auto& entry) {
    auto held = entry.second.lock();
    if (!held) return true;
    live.push_back(std::move(*held));
    return false;
  });
  if (!pools_.emplace(name, pool).second) {
    throw std::invalid_argument("millrace: a pool named \"" + name + "\" has already been added");
  }
}

bool pool_registry::remove(std::string_view name) {
  std::unique_lock lock(mutex_);
  const auto entry = pools_.extract(detail::valid_utf8(name));
  lock.unlock();
  return entry && entry.mapped().lock();
}

std::optional<pool_control> pool_registry::find(std::string_view name) const {
  const std::lock_guard lock(mutex_);
  const auto entry = pools_.find(detail::valid_utf8(name));
  return entry == pools_.end() ? std::nullopt : entry->second.lock();
}

std::vector<pool_control> pool_registry::pools() const {
  std::vector<pool_control> live;
  const std::lock_guard lock(mutex_);
  live.reserve(pools_.size());
  for (const auto& entry : pools_) {
    if (auto held = entry.second.lock()) live.push_back(std::move(*held));
  }
  return live;
}

}  // namespace millrace
