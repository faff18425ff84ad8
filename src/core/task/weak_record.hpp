#pragma once

#include <millrace/detail/task_record.hpp>

#include <utility>

namespace millrace::detail {

/// Keeps a record's options and hooks readable, but not its result, which is destroyed just as if this did
/// not exist. So releasing it runs none of the user's code.
class weak_record {
 public:
  weak_record() noexcept = default;
  /// `record` may be null. Otherwise something else must keep it alive through this call.
  explicit weak_record(task_record* record) noexcept : record_(record) {
    if (record_ != nullptr) record_->retain_weakly();
  }
  weak_record(weak_record&& other) noexcept : record_(std::exchange(other.record_, nullptr)) {}
  weak_record(const weak_record& other) noexcept : weak_record(other.record_) {}
  weak_record& operator=(weak_record other) noexcept {
    std::swap(record_, other.record_);
    return *this;
  }
  ~weak_record() {
    if (record_ != nullptr) record_->release_weakly();
  }

  explicit operator bool() const noexcept { return record_ != nullptr; }
  task_record& operator*() const noexcept { return *record_; }
  task_record* operator->() const noexcept { return record_; }

  /// Null if only weak references are left.
  [[nodiscard]] record_ptr lock() const noexcept {
    return record_ != nullptr && record_->try_retain() ? record_ptr(record_, false) : nullptr;
  }

 private:
  task_record* record_ = nullptr;
};

}  // namespace millrace::detail
