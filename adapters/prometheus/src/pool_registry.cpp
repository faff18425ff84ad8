#include <millrace/pool_registry.hpp>

#include <millrace/detail/utf8.hpp>

#include <stdexcept>
#include <utility>

// weak_pool::lock() is never called under the mutex. It, or its result, may be the last owner of a pool's
// hooks, whose destructors are the user's code and may call the registry.

namespace millrace {

void pool_registry::add(const weak_pool& pool) {
  const auto added = pool.lock();
  if (!added) return;
  const std::string name = detail::valid_utf8(added->name());
  forget_destroyed();

  const std::lock_guard lock(mutex_);
  if (!pools_.emplace(name, std::make_shared<const weak_pool>(pool)).second) {
    throw std::invalid_argument("millrace: a pool named \"" + name + "\" has already been added");
  }
}

bool pool_registry::remove(std::string_view name) {
  std::unique_lock lock(mutex_);
  const auto entry = pools_.extract(detail::valid_utf8(name));
  lock.unlock();
  return entry && entry.mapped()->lock();
}

std::optional<pool_control> pool_registry::find(std::string_view name) const {
  std::unique_lock lock(mutex_);
  const auto entry = pools_.find(detail::valid_utf8(name));
  const weak_pool pool = entry == pools_.end() ? weak_pool() : *entry->second;
  lock.unlock();
  return pool.lock();
}

std::vector<pool_control> pool_registry::pools() const {
  std::vector<pool_control> live;
  for (const auto& [name, pool] : snapshot()) {
    if (auto held = pool->lock()) live.push_back(std::move(*held));
  }
  return live;
}

pool_registry::entries pool_registry::snapshot() const {
  const std::lock_guard lock(mutex_);
  return pools_;
}

void pool_registry::forget_destroyed() {
  for (const auto& [name, pool] : snapshot()) {
    if (pool->lock()) continue;
    const std::lock_guard lock(mutex_);
    const auto entry = pools_.find(name);
    if (entry != pools_.end() && entry->second == pool) pools_.erase(entry);
  }
}

}  // namespace millrace
