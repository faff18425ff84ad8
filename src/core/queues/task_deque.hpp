#pragma once

#include <millrace/detail/task_access.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <new>
#include <utility>
#include <vector>

namespace millrace::detail {

/// A ring of tasks that gives them up at either end or from the middle. Not thread-safe.
///
/// A record's `position` has the deque's `tag` in its low bits, and above them an index that a resize keeps.
class task_deque {
 public:
  static constexpr unsigned tag_bits = 16;

  struct entry {
    task work;  // Empty in a gap. Neither end is a gap.
    std::uint64_t arrival = 0;
  };

  /// `tag` must not be zero.
  void set_tag(std::uint64_t tag) noexcept { tag_ = tag; }
  static constexpr std::uint64_t tag_of(std::uint64_t position) noexcept {
    return position & ((std::uint64_t{1} << tag_bits) - 1);
  }

  [[nodiscard]] std::size_t size() const noexcept { return end_ - begin_ - gaps_; }
  [[nodiscard]] std::size_t gaps() const noexcept { return gaps_; }
  [[nodiscard]] const entry& front() noexcept { return at(begin_); }

  void push_back(task& work, std::uint64_t arrival) {
    if (end_ - begin_ == ring_.size()) resize(std::max(smallest, 2 * ring_.size()));
    place(end_++, {std::move(work), arrival});
  }

  task pop_front() noexcept { return take(begin_); }
  task pop_back() noexcept { return take(end_ - 1); }
  task remove(std::uint64_t position) noexcept {
    return take(static_cast<std::size_t>(position >> tag_bits));
  }

  void close_gaps() noexcept {
    std::size_t to = begin_;
    for (std::size_t from = begin_; from != end_; ++from) {
      if (at(from).work) place(to++, std::move(at(from)));
    }
    end_ = to;
    gaps_ = 0;
  }

  /// Gives back the memory of a burst that has passed.
  void trim() noexcept {
    if (begin_ == end_ && ring_.size() > kept) ring_ = std::vector<entry>();
  }

 private:
  static constexpr std::size_t smallest = controlled ? 2 : 16;
  static constexpr std::size_t kept = 2048;

  entry& at(std::size_t index) noexcept { return ring_[index & (ring_.size() - 1)]; }

  void place(std::size_t index, entry placed) noexcept {
    if (task_record* record = task_access::record(placed.work)) {
      record->position.store((std::uint64_t{index} << tag_bits) | tag_, relaxed);
    }
    at(index) = std::move(placed);
  }

  task take(std::size_t index) noexcept {
    task taken = std::move(at(index).work);
    if (task_record* record = task_access::record(taken)) record->position.store(0, relaxed);
    ++gaps_;
    for (; begin_ != end_ && !at(begin_).work; --gaps_) ++begin_;
    for (; begin_ != end_ && !at(end_ - 1).work; --gaps_) --end_;
    return taken;
  }

  void resize(std::size_t capacity) {
    std::vector<entry> larger(capacity);
    for (std::size_t index = begin_; index != end_; ++index)
      larger[index & (capacity - 1)] = std::move(at(index));
    ring_ = std::move(larger);
  }

  std::vector<entry> ring_;  // Its size is a power of two.
  std::size_t begin_ = 0;
  std::size_t end_ = 0;
  std::size_t gaps_ = 0;
  std::uint64_t tag_ = 0;
};

}  // namespace millrace::detail
