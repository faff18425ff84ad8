#include <millrace/detail/weak_registry.hpp>

#include <millrace/detail/limiter_base.hpp>
#include <millrace/detail/utf8.hpp>
#include <millrace/pool_control.hpp>

#include <stdexcept>
#include <utility>

// A handle's lock() is never called under the mutex. It, or its result, may be the last owner of a pool's
// hooks, whose destructors are the user's code and may call the registry.

namespace millrace::detail {

template <weak_handle Weak>
void weak_registry<Weak>::add(std::string_view kind, std::string_view name, const Weak& handle) {
  const std::string published = valid_utf8(name);
  forget_destroyed();

  const std::lock_guard lock(mutex_);
  if (!entries_.emplace(published, std::make_shared<const Weak>(handle)).second) {
    throw std::invalid_argument("millrace: a " + std::string(kind) + " named \"" + published +
                                "\" has already been added");
  }
}

template <weak_handle Weak>
bool weak_registry<Weak>::remove(std::string_view name) {
  std::unique_lock lock(mutex_);
  const auto entry = entries_.extract(valid_utf8(name));
  lock.unlock();
  return entry && entry.mapped()->lock();
}

template <weak_handle Weak>
auto weak_registry<Weak>::find(std::string_view name) const -> std::optional<locked> {
  std::unique_lock lock(mutex_);
  const auto entry = entries_.find(valid_utf8(name));
  if (entry == entries_.end()) return std::nullopt;
  const Weak handle = *entry->second;
  lock.unlock();
  return handle.lock();
}

template <weak_handle Weak>
auto weak_registry<Weak>::all() const -> std::vector<locked> {
  std::vector<locked> live;
  for (const auto& [name, handle] : snapshot()) {
    if (auto held = handle->lock()) live.push_back(std::move(*held));
  }
  return live;
}

template <weak_handle Weak>
auto weak_registry<Weak>::snapshot() const -> entries {
  const std::lock_guard lock(mutex_);
  return entries_;
}

template <weak_handle Weak>
void weak_registry<Weak>::forget_destroyed() {
  for (const auto& [name, handle] : snapshot()) {
    if (handle->lock()) continue;
    const std::lock_guard lock(mutex_);
    const auto entry = entries_.find(name);
    if (entry != entries_.end() && entry->second == handle) entries_.erase(entry);
  }
}

template class weak_registry<weak_pool>;
template class weak_registry<weak_limiter>;

}  // namespace millrace::detail
