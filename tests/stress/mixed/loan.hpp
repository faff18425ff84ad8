#pragma once

// Memory that a task borrows from its waiter. It is on the heap, since Asio recycles the frames of
// coroutines, where AddressSanitizer would miss a late touch.

#include "stress/mixed/ledger.hpp"

#include <memory>
#include <utility>

namespace millrace::stress::mixed {

/// The waiter's side.
struct loan {
  /// A task with a timeout must own what it uses, unless a group waits for it.
  loan(const ledger& judge, job& borrower) : book(judge), task(borrower) {
    if (!task.options.deadline || task.maker != nullptr) task.borrowed = bytes.get();
  }
  ~loan() {
    if (task.borrowed != nullptr) book.expect_ended(task);
  }

  const ledger& book;
  job& task;
  std::unique_ptr<borrowed_bytes> bytes = std::make_unique<borrowed_bytes>();
};

/// The task's side: a capture or a local of its frame, which touches the memory as it is destroyed.
struct hold {
  explicit hold(job& holder) : task(&holder) { task->holders.fetch_add(1, std::memory_order_relaxed); }
  hold(hold&& other) noexcept : task(std::exchange(other.task, nullptr)) {}
  ~hold() {
    if (task == nullptr) return;
    if (task->borrowed != nullptr) task->borrowed->fill('h');
    task->holders.fetch_sub(1, std::memory_order_relaxed);
  }

  job* task;
};

}  // namespace millrace::stress::mixed
