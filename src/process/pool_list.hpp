#pragma once

#include <functional>

namespace millrace::detail {

class pool_core;

/// A pool's entry in the process-wide list of pools. Thread-safe.
class listed_pool {
 public:
  explicit listed_pool(pool_core& pool);
  listed_pool(const listed_pool&) = delete;
  listed_pool& operator=(const listed_pool&) = delete;
  ~listed_pool();

  /// `visit` runs under the list's lock, and may take a pool's.
  static void for_each(const std::function<void(pool_core&)>& visit);

 private:
  pool_core& pool_;
  // Guarded by the list's lock.
  listed_pool* next_ = nullptr;
  listed_pool** link_ = nullptr;
};

}  // namespace millrace::detail
