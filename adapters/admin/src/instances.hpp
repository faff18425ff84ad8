#pragma once

#include <millrace/pool_control.hpp>

#include <chrono>
#include <cstdint>
#include <map>
#include <string>

namespace millrace::admin_detail {

/// Tells a pool from an earlier one of the same name, in this process or before a restart. Counters cannot:
/// the new pool's may already have passed the old one's. Not thread-safe.
class instances {
 public:
  /// The same text for as long as the pool lives.
  std::string id_of(const pool_control& pool);

 private:
  struct entry {
    weak_pool pool;
    std::uint64_t serial = 0;
  };

  std::string started_ = std::to_string(std::chrono::system_clock::now().time_since_epoch().count());
  std::uint64_t last_serial_ = 0;
  std::map<std::string, entry> by_name_;
};

}  // namespace millrace::admin_detail
