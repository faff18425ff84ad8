// An allocator of small blocks, called cells. Each thread caches a few of each size, and trades them with a
// shared depot in batches, so that cells flow back from the workers to the producers.

#include "base/os/thread_exit.hpp"
#include "base/prefetch.hpp"

#include <millrace/detail/recycler.hpp>
#include <millrace/detail/spin_lock.hpp>

#include <array>
#include <cstdlib>
#include <mutex>
#include <utility>

#ifdef __has_feature
#if __has_feature(address_sanitizer)
#define MILLRACE_ADDRESS_SANITIZER
#endif
#endif

namespace millrace::detail {

// Reuse would hide a use after free from the tools that look for one.
#if defined(__SANITIZE_ADDRESS__) || defined(MILLRACE_ADDRESS_SANITIZER) || defined(MILLRACE_SYNC_HEADER)

void* allocate_cell(std::size_t size) { return ::operator new(size); }
void free_cell(void* cell, std::size_t /*size*/) noexcept { ::operator delete(cell); }
void open_cell_cache() noexcept {}
void lock_cell_depots() noexcept {}
void unlock_cell_depots() noexcept {}

#else

namespace {

constexpr std::size_t class_count = 30;
constexpr unsigned batch_size = 32;
constexpr unsigned depot_batches = 96;

// Sizes of 16n + 8 are the ones that malloc serves without waste.
constexpr std::size_t class_of(std::size_t size) noexcept { return (size + 7) / 16; }
constexpr std::size_t size_of(std::size_t size_class) noexcept { return (size_class * 16) + 8; }

struct free_cell_link {
  free_cell_link* next;
};

void delete_all(free_cell_link* cells) noexcept {
  while (cells != nullptr) ::operator delete(std::exchange(cells, cells->next));
}

class alignas(64) depot {
 public:
  free_cell_link* take() noexcept {
    const std::lock_guard lock(guard_);
    return count_ == 0 ? nullptr : batches_[--count_];
  }

  void give(free_cell_link* batch) noexcept {
    {
      const std::lock_guard lock(guard_);
      if (count_ < depot_batches) batches_[count_++] = std::exchange(batch, nullptr);
    }
    delete_all(batch);
  }

  spin_lock& guard() noexcept { return guard_; }

 private:
  spin_lock guard_;
  unsigned count_ = 0;
  std::array<free_cell_link*, depot_batches> batches_{};
};

constinit std::array<depot, class_count> depots;

struct shelf {
  free_cell_link* loose;  // `count` cells.
  free_cell_link* batch;  // A full batch or none, so that a thread at the boundary does not thrash the depot.
  unsigned count;
};

struct thread_cache {
  std::array<shelf, class_count> shelves;
  enum { unused, open, closed } state;
};

constinit thread_local thread_cache cache{};

struct cache_closer {
  ~cache_closer() {
    cache.state = thread_cache::closed;
    for (shelf& cells : cache.shelves) {
      delete_all(cells.loose);
      delete_all(cells.batch);
      cells = {};
    }
  }
};

bool cache_is_open() noexcept {
  if (cache.state == thread_cache::unused) [[unlikely]] {
    // glibc aborts if it has no memory to register the destructor.
    void* volatile room = std::malloc(4096);
    if (room == nullptr) return false;
    std::free(room);
    os::destroy_at_thread_exit<cache_closer>();
    cache.state = thread_cache::open;
  }
  return cache.state == thread_cache::open;
}

// The next two are kept out of line, so that their callers are small enough to be inlined.

[[gnu::noinline]] bool restock(std::size_t size_class) noexcept {
  shelf& cells = cache.shelves[size_class];
  cells.loose = std::exchange(cells.batch, nullptr);
  if (cells.loose == nullptr && cache_is_open()) cells.loose = depots[size_class].take();
  if (cells.loose != nullptr) cells.count = batch_size;
  return cells.loose != nullptr;
}

[[gnu::noinline]] bool make_room(std::size_t size_class) noexcept {
  shelf& cells = cache.shelves[size_class];
  if (cells.count != batch_size) return cache_is_open();
  if (cells.batch != nullptr) depots[size_class].give(cells.batch);
  cells.batch = std::exchange(cells.loose, nullptr);
  cells.count = 0;
  return true;
}

}  // namespace

void open_cell_cache() noexcept { cache_is_open(); }

void lock_cell_depots() noexcept {
  for (depot& each : depots) each.guard().lock();
}

void unlock_cell_depots() noexcept {
  for (depot& each : depots) each.guard().unlock();
}

void* allocate_cell(std::size_t size) {
  const std::size_t size_class = class_of(size);
  if (size_class >= class_count) return ::operator new(size);
  shelf& cells = cache.shelves[size_class];
  if (cells.loose == nullptr && !restock(size_class)) return ::operator new(size_of(size_class));
  --cells.count;
  void* cell = std::exchange(cells.loose, cells.loose->next);
  prefetch_hint(cells.loose);
  return cell;
}

void free_cell(void* cell, std::size_t size) noexcept {
  const std::size_t size_class = class_of(size);
  if (size_class >= class_count) return ::operator delete(cell);
  shelf& cells = cache.shelves[size_class];
  if ((cells.count == batch_size || cache.state != thread_cache::open) && !make_room(size_class))
    return ::operator delete(cell);
  cells.loose = ::new (cell) free_cell_link{cells.loose};
  ++cells.count;
}

#endif

}  // namespace millrace::detail
