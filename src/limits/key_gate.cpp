#include "limits/key_gate.hpp"

#include "base/escaping.hpp"
#include "base/ranking.hpp"
#include "base/wording.hpp"

#include <algorithm>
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

std::vector<busy_key> key_gate::busiest(std::size_t most) {
  leaderboard<busy_key> board(most);
  for (shard& next : shards_) {
    next.keys.for_each(next.guard, [&board](const named_limit& key) {
      if (board.admits(key.pending)) board.add(key.pending, {key.name, key.pending});
    });
  }
  std::vector<busy_key> found;
  for (busy_key& entry : std::move(board).entries()) {
    if (std::ranges::count(found, entry.name, &busy_key::name) != 0) continue;
    busy_key& key = found.emplace_back(std::move(entry));
    const hashed_name name = hashed(key.name);
    shard& home = shard_of(name.hash);
    const std::lock_guard lock(home.guard);
    const named_limit* now = home.keys.find(name);
    if (now != nullptr && !now->holders.empty())
      key.holder = weak_record(now->holders.front().task->record());
  }
  return found;
}

std::string key_gate::describe(const task_options& options) const {
  return "key " + in_quotes(shown_part(options.key));
}

}  // namespace millrace::detail

std::string_view millrace::task::key() const noexcept {
  const task_options* options = detail::options_of(detail::task_access::record(*this));
  return options != nullptr ? options->key : std::string_view();
}
