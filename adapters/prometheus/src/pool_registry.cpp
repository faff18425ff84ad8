#include <millrace/pool_registry.hpp>

namespace millrace {

void pool_registry::add(const weak_pool& pool) {
  if (const auto added = pool.lock()) pools_.add("pool", added->name(), pool);
}

bool pool_registry::remove(std::string_view name) { return pools_.remove(name); }

std::optional<pool_control> pool_registry::find(std::string_view name) const { return pools_.find(name); }

std::vector<pool_control> pool_registry::pools() const { return pools_.all(); }

}  // namespace millrace
