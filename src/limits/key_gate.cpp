#include "limits/key_gate.hpp"

#include "base/escaping.hpp"

#include <mutex>

namespace millrace::detail {

namespace {

struct key_permit final : permit {
  key_permit(gate& from, hashed_name given) noexcept : permit(from), key(given) {}

  const hashed_name key;
};

}  // namespace

key_gate::key_gate(pool_core& pool, std::size_t max_per_key)
    : gate({.order = 1, .most_running = 1, .most_waiting = max_per_key, .keeps_order = true}) {
  pool.add_gate(*this);
}

std::unique_ptr<permit> key_gate::permit_for(const task_traits& task) {
  if (task.options.key.empty()) return nullptr;
  return std::make_unique<key_permit>(*this, hashed(task.options.key));
}

limit& key_gate::lock_limit(permit& claim) {
  const hashed_name key = static_cast<key_permit&>(claim).key;
  shard& home = shard_of(key.hash);
  std::unique_lock lock(home.guard);
  limit& found = home.keys.find_or_add(key, home.guard).first;
  static_cast<void>(lock.release());
  return found;
}

void key_gate::forget(limit& unused) noexcept {
  auto& key = static_cast<named_limit&>(unused);
  shard_of(key.hash).keys.erase(key);
}

std::string key_gate::describe(const task_options& options) const { return "key " + in_quotes(options.key); }

}  // namespace millrace::detail

std::string_view millrace::task::key() const noexcept {
  const task_options* options = detail::options_of(detail::task_access::record(*this));
  return options != nullptr ? options->key : std::string_view();
}
