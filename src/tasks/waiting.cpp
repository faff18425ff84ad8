// How a thread blocks on futures.

#include "tasks/outcomes.hpp"
#include "workers/parker.hpp"
#include "workers/thread_context.hpp"

#include <millrace/detail/core_api.hpp>
#include <millrace/future.hpp>

#include <algorithm>
#include <deque>

namespace millrace::detail {
namespace {

class sleeper final : public record_listener {
 public:
  void on_ready(bool /*on_worker*/) override { parker_.unpark(); }

  /// After a successful listen(). False on timeout. Either way the record no longer refers to this.
  bool sleep(task_record& record, time_point real_deadline) noexcept {
    while (!parker_.park_until(real_deadline)) {
      if (os::now() < real_deadline) continue;
      if (record.forget(*this)) return false;
      parker_.park();
      break;
    }
    return true;
  }

 private:
  parker parker_;
};

/// Wakes one thread for any of several records.
class relay final : public record_listener {
 public:
  relay(task_record& record, parker& target) noexcept
      : record_(&record), target_(&target), listening_(record.listen(*this)) {}
  relay(const relay&) = delete;
  relay& operator=(const relay&) = delete;
  ~relay() {
    if (listening_ && !record_->forget(*this)) told_.park();
  }

  void on_ready(bool /*on_worker*/) override {
    target_->unpark();
    told_.unpark();
  }

 private:
  task_record* record_;
  parker* target_;
  parker told_;
  bool listening_;
};

}  // namespace

time_point real_deadline(any_duration timeout, const char* argument) {
  return after(os::now(), timeout.checked(argument));
}

void task_record::wait() {
  if (ready()) return;
  help();
  wait_until(never);
}

bool task_record::wait_until(time_point real_deadline) noexcept {
  if (ready()) return true;
  if (real_deadline != never && os::now() >= real_deadline) return false;
  spin_governor& governor = this_thread().waiting;
  if (governor.allows_spin() && governor.spin([this] { return ready(); })) return true;
  sleeper listener;
  return !listen(listener) || listener.sleep(*this, real_deadline);
}

std::size_t wait_for_success(std::span<task_record* const> records, time_point real_deadline) {
  parker any_ready;
  std::deque<relay> relays;
  for (task_record* record : records) relays.emplace_back(*record, any_ready);

  for (std::size_t next_to_help = 0;;) {
    const bool all_ready = std::ranges::all_of(records, &task_record::ready);
    const auto winner = std::ranges::find_if(records, &task_record::succeeded);
    if (winner != records.end()) return static_cast<std::size_t>(winner - records.begin());
    if (os::now() >= real_deadline) std::rethrow_exception(error_of(drop_reason::timed_out, nullptr));
    if (all_ready) return records.size() - 1;

    // A task run here could overstay the deadline.
    bool helped = false;
    while (real_deadline == never && !helped && next_to_help < records.size()) {
      helped = records[next_to_help++]->help();
    }
    if (!helped) any_ready.park_until(real_deadline);
  }
}

}  // namespace millrace::detail
