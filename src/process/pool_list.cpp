#include "process/pool_list.hpp"

#include "core/pool/pool_core.hpp"

#include <array>
#include <cstddef>
#include <mutex>
#include <new>

namespace millrace::detail {
namespace {

// A `std::mutex`, since it outlives any run of the tests' controlled scheduler. Made on first use and never
// destroyed: MinGW's mutex has a constructor and a destructor, and a static pool may precede or outlive them.
std::mutex& pool_list_guard() noexcept {
  alignas(std::mutex) static std::array<std::byte, sizeof(std::mutex)> storage;
  static std::mutex& guard = *::new (storage.data()) std::mutex;
  return guard;
}

constinit listed_pool* first_listed_pool = nullptr;

}  // namespace

listed_pool::listed_pool(pool_core& pool) : pool_(pool), link_(&first_listed_pool) {
  if (controlled) return;
  [[maybe_unused]] static const bool fork_safe = [] {
    const auto unlock = [] { pool_list_guard().unlock(); };
    os::around_fork([] { pool_list_guard().lock(); }, unlock, unlock);
    return true;
  }();
  const std::lock_guard lock(pool_list_guard());
  next_ = first_listed_pool;
  if (next_ != nullptr) next_->link_ = &next_;
  first_listed_pool = this;
}

listed_pool::~listed_pool() {
  if (controlled) return;
  const std::lock_guard lock(pool_list_guard());
  *link_ = next_;
  if (next_ != nullptr) next_->link_ = link_;
}

void listed_pool::for_each(const std::function<void(pool_core&)>& visit) {
  const std::lock_guard lock(pool_list_guard());
  for (const listed_pool* entry = first_listed_pool; entry != nullptr; entry = entry->next_)
    visit(entry->pool_);
}

}  // namespace millrace::detail
