#include "limits/tenant_gate.hpp"

#include "base/escaping.hpp"
#include "base/ranking.hpp"
#include "base/wording.hpp"
#include "core/pool/dropping.hpp"

#include <algorithm>
#include <bit>
#include <mutex>
#include <utility>

namespace millrace {
namespace detail {
namespace {

gate_rules rules_for(const fair_options& options) noexcept {
  // Never quite unbounded, so that the waiting tasks are always counted.
  return {.order = 3,
          .most_running = options.max_running,
          .most_waiting = std::min(options.max_queued.value_or(unbounded), unbounded - 1),
          .leaves_room = !options.max_queued,
          .counts_workers = true,
          .applies_to_plain_tasks = true};
}

std::uint8_t size_class_of(const tenant_limit& tenant) noexcept {
  return static_cast<std::uint8_t>(std::bit_width(tenant.waiting()));
}

void count_tasks(tenant_stats& row, const tenant_limit& tenant) noexcept {
  const std::size_t queued = tenant.queued.load();
  row.queued += tenant.held_count + queued;
  row.running += excess(tenant.acquired, queued);
}

}  // namespace

tenant_gate::tenant_gate(fair_options options)
    : gate(rules_for(options)), weights_(std::move(options.weights)) {
  for (const auto& [name, weight] : weights_) {
    if (!name.empty()) weighted_.try_emplace(name);
    tenant_limit& tenant = find_or_add(hashed(name));
    tenant.account.weight = weight;
    tenant.has_weight = true;
  }
}

tenant_totals& tenant_gate::totals_of(std::string_view tenant) noexcept {
  const auto found = weighted_.find(tenant);
  return found != weighted_.end() ? found->second : others_;
}

tenant_limit& tenant_gate::find_or_add(hashed_name name) {
  const auto [tenant, is_new] = tenants_[name.hash % tenants_.size()].find_or_add(name, guard_);
  if (!is_new) return tenant;
  tenant.totals = &totals_of(name.text);
  recent_.restore(name.hash, tenant.account);
  return tenant;
}

tenant_permit& tenant_gate::permit_of(const task_record& record) const noexcept {
  const auto is_own = [this](const permit& claim) { return &claim.source == this; };
  return static_cast<tenant_permit&>(*permits_of(&record)->find(is_own));
}

std::unique_ptr<permit> tenant_gate::permit_for(const task_traits& task) {
  if (task.is_delayed) return nullptr;
  return std::make_unique<tenant_permit>(*this, hashed(task.options.tenant));
}

limit& tenant_gate::lock_limit(permit& claim) {
  std::unique_lock lock(guard_);
  limit& found = find_or_add(static_cast<tenant_permit&>(claim).tenant);
  static_cast<void>(lock.release());
  return found;
}

std::string tenant_gate::describe(const task_options& options) const {
  return "the max_running of tenant " + in_quotes(shown_part(options.tenant));
}

void tenant_gate::forget(limit& unused) noexcept {
  auto& tenant = static_cast<tenant_limit&>(unused);
  if (tenant.has_weight) return;
  recent_.remember(tenant.hash, tenant.account);
  tenants_[tenant.hash % tenants_.size()].erase(tenant);
}

void tenant_gate::permit_ended(permit& claim, std::optional<std::chrono::nanoseconds> ran) noexcept {
  tenant_limit& tenant = tenant_of(claim);
  order_.settle(tenant.account, static_cast<tenant_permit&>(claim), ran,
                tenant.pending + tenant.acquired == 1);
  if (!ran) return;
  tenant.totals->completed.add();
  tenant.totals->nanoseconds.add(static_cast<double>(ran->count()));
  if (!tenant.has_weight && !tenant.name.empty()) noisy_.count_run({tenant.name, tenant.hash}, *ran);
}

void tenant_gate::count_rejection(const task_options& options) noexcept {
  tenant_totals& totals = totals_of(options.tenant);
  totals.rejected.add_shared();
  if (&totals != &others_ || options.tenant.empty()) return;
  const hashed_name name = hashed(options.tenant);
  const std::lock_guard lock(guard_);
  noisy_.count_rejection(name);
}

void tenant_gate::waiting_rose(limit& busier) noexcept {
  auto& tenant = static_cast<tenant_limit&>(busier);
  if (size_class_of(tenant) > tenant.size_class) file_by_size(tenant);
}

void tenant_gate::file_by_size(tenant_limit& tenant) noexcept {
  tenant.size_class = size_class_of(tenant);
  tenant.in_size_class.unlink();
  by_size_[tenant.size_class].push_back(tenant);
}

/// Compares only a few. Whichever it returns has more than half as many tasks waiting as any other in the
/// class.
tenant_limit* tenant_gate::busiest_in_class(std::size_t size_class, bool or_queued) noexcept {
  constexpr int most_compared = 32;
  tenant_limit* busiest = nullptr;
  std::size_t most = 0;
  auto& tenants = by_size_[size_class];
  int compared = 0;
  for (auto next = tenants.begin(); next != tenants.end() && (compared < most_compared || most == 0);) {
    tenant_limit& tenant = *next++;
    if (size_class_of(tenant) < size_class) {
      file_by_size(tenant);
      continue;
    }
    ++compared;
    const std::size_t waiting = or_queued ? tenant.waiting() : tenant.held_count;
    if (waiting > most) busiest = &tenant;
    most = std::max(most, waiting);
  }
  return busiest;
}

record_ptr tenant_gate::choose_victim(bool or_queued) noexcept {
  const std::lock_guard lock(guard_);
  for (std::size_t size_class = by_size_.size() - 1; size_class != 0; --size_class) {
    if (tenant_limit* busiest = busiest_in_class(size_class, or_queued))
      return oldest_under(*this, *busiest, or_queued);
  }
  return {};
}

record_ptr tenant_gate::oldest_queued(limit& busy) noexcept {
  const tenant_account& account = static_cast<tenant_limit&>(busy).account;
  return account.tasks.empty() ? nullptr : account.tasks.front().record;
}

std::vector<tenant_stats> tenant_gate::statistics() {
  std::vector<tenant_stats> rows;
  const auto add_row = [&](const std::string& name, unsigned weight) -> tenant_stats& {
    const tenant_totals& totals = totals_of(name);
    return rows.emplace_back(
        tenant_stats{.name = name,
                     .weight = weight,
                     .completed = totals.completed.get(),
                     .rejected = totals.rejected.get(),
                     .run_time = std::chrono::duration<double, std::nano>(totals.nanoseconds.get())});
  };

  for (const auto& [name, weight] : weights_) {
    if (name.empty()) continue;
    tenant_stats& row = add_row(name, weight);
    const std::lock_guard lock(guard_);
    count_tasks(row, find_or_add(hashed(name)));
  }
  tenant_stats& others = add_row({}, 1);
  for (const limit_table<tenant_limit>& table : tenants_) {
    table.for_each(guard_, [&](const tenant_limit& tenant) {
      if (tenant.totals == &others_) count_tasks(others, tenant);
    });
  }
  return rows;
}

std::vector<tenant_stats> tenant_gate::busiest_without_weight() {
  constexpr std::size_t most_of_each = 5;
  std::unique_lock lock(guard_);
  std::vector<noisy_tenant> known = noisy_.all();
  lock.unlock();

  // A tenant none of whose tasks has ended is not yet known as noisy.
  leaderboard<noisy_tenant> unknown(most_of_each);
  for (const limit_table<tenant_limit>& table : tenants_) {
    table.for_each(guard_, [&](const tenant_limit& tenant) {
      if (tenant.has_weight || tenant.name.empty()) return;
      const auto found = std::ranges::find(known, tenant.hash, &noisy_tenant::hash);
      const std::size_t tasks = tenant.acquired + tenant.held_count;
      if (found != known.end()) return count_tasks(found->stats, tenant);
      if (!unknown.admits(tasks)) return;
      noisy_tenant row{.stats = {.name = shown_part(tenant.name)}};
      count_tasks(row.stats, tenant);
      unknown.add(tasks, std::move(row));
    });
  }
  for (noisy_tenant& next : std::move(unknown).entries()) known.push_back(std::move(next));

  keep_leaders(
      known, most_of_each, [](const noisy_tenant& one) { return std::pair(one.stats.queued, one.score); },
      [](const noisy_tenant& one) { return one.score; });
  std::vector<tenant_stats> rows;
  rows.reserve(known.size());
  for (noisy_tenant& next : known) rows.push_back(std::move(next.stats));
  return rows;
}

tenant_gate* tenant_gate_of(pool_core& pool) noexcept {
  return static_cast<tenant_gate*>(pool.queues().tasks().own_gate());  // No other queue has a gate.
}

}  // namespace detail

std::vector<tenant_stats> pool_control::tenants() const {
  core_->process().check();
  detail::tenant_gate* gate = detail::tenant_gate_of(*core_);
  return gate != nullptr ? gate->statistics() : std::vector<tenant_stats>();
}

}  // namespace millrace
