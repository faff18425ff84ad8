#include "base/escaping.hpp"
#include "core/queues/occupancy.hpp"
#include "core/task/record_extras.hpp"
#include "limits/tenant_gate.hpp"

#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <stdexcept>
#include <utility>

namespace millrace {
namespace detail {
namespace {

/// The queue of `queues::fair()`. Every task has a record, whose `position` is non-zero while it is in the
/// order.
class fair_queue final : public run_queue {
 public:
  explicit fair_queue(fair_options options) : tenants_(std::move(options)) {}

  gate* own_gate() noexcept override { return &tenants_; }

  bool try_reserve(std::ptrdiff_t allowance) noexcept override { return places_.try_take(allowance); }
  void force_reserve() noexcept override { places_.force_take(); }
  void unreserve() noexcept override { places_.give_back(); }

  void commit(task& work) override {
    task_record& record = *task_access::record(work);
    tenant_permit& entry = tenants_.permit_of(record);
    entry.record = &record;
    try {
      const std::lock_guard lock(tenants_.guard());
      tenants_.order().push(tenant_gate::tenant_of(entry).account, entry);
      record.position.store(1, relaxed);
    } catch (...) {
      unreserve();
      throw;
    }
    task_access::disown(work);
  }

  bool try_pop(task& out) noexcept override {
    if (size() == 0) return false;
    std::unique_lock lock(tenants_.guard());
    const tenant_permit* next = tenants_.order().pop();
    if (next == nullptr) return false;
    next->record->position.store(0, relaxed);
    unreserve();
    lock.unlock();
    out = task_of(*next->record);
    return true;
  }

  /// Never succeeds, since the gate chooses the victims.
  bool evict(task& /*out*/) noexcept override { return false; }

  bool withdraw(task_record& record) noexcept override {
    {
      const std::lock_guard lock(tenants_.guard());
      if (record.position.exchange(0, relaxed) == 0) return false;
      tenant_permit& entry = tenants_.permit_of(record);
      tenants_.order().remove(tenant_gate::tenant_of(entry).account, entry);
      unreserve();
    }
    record.release();
    return true;
  }

  [[nodiscard]] std::size_t size() const noexcept override { return places_.size(); }
  std::size_t synced_size() noexcept override { return places_.synced_size(); }
  [[nodiscard]] std::uint64_t pushed() const noexcept override { return tenants_.order().pushed(); }
  void set_limit(std::size_t limit) noexcept override { places_.set_limit(limit); }
  void close() noexcept override { places_.close(); }
  void purge() noexcept override { trim(); }

  void trim() noexcept override {
    const std::lock_guard lock(tenants_.guard());
    tenants_.order().trim();
  }

  void visit_oldest(const std::function<void(const task&)>& visit) override {
    const std::lock_guard lock(tenants_.guard());
    if (const tenant_permit* oldest = tenants_.order().oldest()) show_as_task(*oldest->record, visit);
  }

 private:
  occupancy places_;
  tenant_gate tenants_;
};

}  // namespace
}  // namespace detail

queue_factory queues::fair(fair_options options) {
  if (options.max_running == 0) throw std::invalid_argument("millrace: max_running must be at least 1");
  for (const auto& [name, weight] : options.weights) {
    detail::check_length("a tenant in weights", name);
    if (weight == 0) {
      throw std::invalid_argument("millrace: weights must be at least 1, but that of " +
                                  detail::in_quotes(name) + " is 0");
    }
  }
  return detail::queue_maker::built_in([options = std::move(options)](std::size_t /*max_threads*/) {
    return std::make_unique<detail::fair_queue>(options);
  });
}

}  // namespace millrace
