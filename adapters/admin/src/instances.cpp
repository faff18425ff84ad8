#include "instances.hpp"

namespace millrace::admin_detail {

std::string instances::id_of(const pool_control& pool) {
  entry seen = by_name_[pool.name()];
  // Handles on one pool share one name object.
  if (const auto earlier = seen.pool.lock(); !earlier || &earlier->name() != &pool.name()) {
    std::erase_if(by_name_, [](const auto& named) { return !named.second.pool.lock(); });
    seen = {.pool = pool, .serial = ++last_serial_};
    by_name_[pool.name()] = seen;
  }
  return started_ + '-' + std::to_string(seen.serial);
}

}  // namespace millrace::admin_detail
