#include "base/process_guard.hpp"

#include "base/os/os.hpp"

#include <millrace/detail/per_process.hpp>

#include <stdexcept>

namespace millrace::detail {
namespace {

constinit std::atomic<std::uint32_t> forks_seen{0};

}  // namespace

std::uint32_t process_depth() noexcept { return forks_seen.load(std::memory_order_relaxed); }

constinit std::atomic<std::uint64_t> process_guard::current{0};

process_guard::process_guard() {
  [[maybe_unused]] static const bool watching = [] {
    os::around_fork(lock_cell_depots, unlock_cell_depots, [] {
      constexpr std::uint64_t above_any_address = std::uint64_t{1} << 48U;
      current += above_any_address;
      ++forks_seen;
      unlock_cell_depots();
    });
    current = reinterpret_cast<std::uintptr_t>(&current);
    return true;
  }();
  home_ = current.load();
}

bool process_guard::adopt_after_fork() const noexcept {
  if (copy_ != &current || is_bound_) return false;
  home_ = current.load();
  return true;
}

void process_guard::complain() const {
  if (copy_ == &current) {
    throw std::logic_error(
        "millrace: this pool started its threads before fork(), and the child has none of them; make a new "
        "pool in the child");
  }
  throw std::logic_error(
      "millrace: this pool was made by another copy of the library; link the program and its plugins to one "
      "shared library");
}

}  // namespace millrace::detail
