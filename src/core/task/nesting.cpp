#include "core/task/nesting.hpp"

#include "base/os/os.hpp"
#include "core/task/outcomes.hpp"

#include <algorithm>
#include <utility>

namespace millrace::detail {
namespace {

struct nesting_state {
  unsigned depth = 0;
  caller_run* innermost = nullptr;
};

}  // namespace

nested_run::nested_run() noexcept { ++per_thread<nesting_state>().depth; }
nested_run::~nested_run() { --per_thread<nesting_state>().depth; }

bool nested_run::fits() noexcept {
  constexpr unsigned unchecked_depth = 4;
  constexpr unsigned depth_on_unknown_stack = 512;
  const unsigned depth = per_thread<nesting_state>().depth;
  if (depth < unchecked_depth) return true;
  const os::stack_space stack = os::own_stack();
  if (stack.size == 0) return depth < depth_on_unknown_stack;
  // Keep a margin for the innermost task, and for throwing an exception.
  return stack.left > std::max<std::size_t>(stack.size / 8, std::size_t{32} * 1024);
}

std::exception_ptr nested_run::too_deep() noexcept {
  return deadlock_error("millrace: waits are nested too deeply for this thread's stack");
}

caller_run::caller_run() noexcept
    : outer_(std::exchange(per_thread<nesting_state>().innermost, this)),
      depth_(outer_ != nullptr ? outer_->depth_ + 1 : 1) {}

caller_run::~caller_run() {
  while (!deferred_.empty()) {
    task run = std::move(deferred_.front().run);
    deferred_.pop_front();
    run();
  }
  per_thread<nesting_state>().innermost = outer_;
}

bool caller_run::encloses_this_thread() noexcept { return per_thread<nesting_state>().innermost != nullptr; }

bool caller_run::must_defer() noexcept {
  constexpr unsigned deepest = 256;
  const caller_run* enclosing = per_thread<nesting_state>().innermost;
  return enclosing != nullptr && (enclosing->depth_ >= deepest || !nested_run::fits());
}

void caller_run::defer(const task_record* record, task run) {
  per_thread<nesting_state>().innermost->deferred_.push_back({record, std::move(run)});
}

std::list<caller_run::deferred_run>* caller_run::list_with(const task_record& record) noexcept {
  for (caller_run* at = per_thread<nesting_state>().innermost; at != nullptr; at = at->outer_) {
    if (std::ranges::find(at->deferred_, &record, &deferred_run::record) != at->deferred_.end()) {
      return &at->deferred_;
    }
  }
  return nullptr;
}

bool caller_run::is_deferred(const task_record& record) noexcept { return list_with(record) != nullptr; }

void caller_run::run_deferred(const task_record& record) noexcept {
  std::list<deferred_run>& holder = *list_with(record);
  const auto found = std::ranges::find(holder, &record, &deferred_run::record);
  task run = std::move(found->run);
  holder.erase(found);
  run();
}

}  // namespace millrace::detail
