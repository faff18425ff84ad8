#include "observe/coroutine_census.hpp"

#include "asio_support/coroutine_tasks.hpp"
#include "base/ranking.hpp"
#include "core/task/identity.hpp"
#include "limits/limit_table.hpp"

#include <algorithm>
#include <iterator>

namespace millrace::detail {
namespace {

/// Higher is older. A pool that keeps no times still numbers each thread's tasks in order.
auto seniority(const suspended_coroutine& coroutine) noexcept {
  return std::pair(-coroutine.since.time_since_epoch(), ~coroutine.record->ids.own);
}

}  // namespace

void coroutine_groups::add(const suspended_coroutine& coroutine) {
  // Names may come from clients, so the last group of an origin takes all that have none of their own.
  constexpr std::size_t most_for_an_origin = 32;
  const task_info info = info_of(*coroutine.record);
  const std::size_t name_hash = hashed(info.name.substr(0, shown_text_limit)).hash;
  std::vector<group>& groups = by_origin_[{info.origin.file_name(), info.origin.line()}];
  auto own = std::ranges::find(groups, name_hash, &group::name_hash);
  if (own == groups.end()) {
    if (groups.size() < most_for_an_origin) groups.push_back({name_hash, 0, coroutine});
    own = std::prev(groups.end());
  }
  own->has_other_names = own->has_other_names || own->name_hash != name_hash;
  if (coroutine.since < own->oldest.since) own->oldest = coroutine;
  ++own->count;
  ++total_;
}

std::vector<coroutine_groups::group> coroutine_groups::leaders(
    const std::function<bool(time_point)>& is_wanted) && {
  std::vector<group> all;
  for (auto& [origin, groups] : by_origin_) std::ranges::move(groups, std::back_inserter(all));
  std::erase_if(all, [&](const group& one) { return !is_wanted(one.oldest.since); });
  keep_leaders(
      all, 10, [](const group& one) { return std::pair(one.count, seniority(one.oldest)); },
      [](const group& one) { return seniority(one.oldest); });
  return all;
}

void for_each_suspended(pool_core& pool, const std::function<void(const weak_record&, suspension)>& visit) {
  service_of<coroutine_tasks>(pool).for_each_started([&visit](const weak_record& record) {
    if (const std::optional<suspension> state = known_hook<resumable_task>(*record).suspended())
      visit(record, *state);
  });
}

}  // namespace millrace::detail
