#include "time/delay_queue.hpp"

#include "core/pool/admission.hpp"

#include <algorithm>
#include <new>
#include <queue>
#include <tuple>

namespace millrace::detail {
namespace {

constexpr std::size_t arity = 4;
constexpr std::size_t kept_capacity = 1024;

bool earlier(const delay_queue::entry& left, const delay_queue::entry& right) noexcept {
  return std::tie(left.due, left.arrival) < std::tie(right.due, right.arrival);
}

}  // namespace

void delay_queue::reserve(std::size_t count) {
  if (count > heap_.capacity()) heap_.reserve(std::max(count, 2 * heap_.capacity()));
}

void delay_queue::shrink_to(std::size_t count) noexcept {
  if (heap_.capacity() <= kept_capacity || count > heap_.capacity() / 8) return;
  try {
    std::vector<entry> smaller;
    smaller.reserve(std::max(2 * count, kept_capacity));
    smaller.assign(heap_.begin(), heap_.end());
    heap_.swap(smaller);
  } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): the larger heap still serves.
  }
}

void delay_queue::push(time_point due, task_record& record) noexcept {
  const entry added{due, arrivals_++, &record};
  heap_.push_back(added);
  sift_up(heap_.size() - 1, added);
  if (record.is_repeating) ++periodic_;
}

const delay_queue::entry* delay_queue::find(const task_record& record) const noexcept {
  const auto position = static_cast<std::size_t>(record.position.load(relaxed));
  // A task that was handed back and queued again has a position that means something else.
  if (position == 0 || position > heap_.size() || heap_[position - 1].record != &record) return nullptr;
  return &heap_[position - 1];
}

delay_queue::entry delay_queue::remove(const entry& found) noexcept {
  const auto index = static_cast<std::size_t>(&found - heap_.data());
  const entry removed = found;
  const entry last = heap_.back();
  heap_.pop_back();
  if (index < heap_.size()) {
    if (earlier(last, removed)) {
      sift_up(index, last);
    } else {
      sift_down(index, last);
    }
  }
  removed.record->position.store(0, relaxed);
  if (removed.record->is_repeating) --periodic_;
  return removed;
}

void delay_queue::visit_in_order(const std::function<bool(const entry&)>& visit) const {
  const auto later = [this](std::size_t left, std::size_t right) {
    return earlier(heap_[right], heap_[left]);
  };
  std::priority_queue<std::size_t, std::vector<std::size_t>, decltype(later)> candidates(later);
  if (!heap_.empty()) candidates.push(0);
  while (!candidates.empty() && visit(heap_[candidates.top()])) {
    const std::size_t first = (candidates.top() * arity) + 1;
    candidates.pop();
    for (std::size_t child = first; child < std::min(first + arity, heap_.size()); ++child)
      candidates.push(child);
  }
}

void delay_queue::place(std::size_t index, const entry& placed) noexcept {
  heap_[index] = placed;
  placed.record->position.store(index + 1, relaxed);
}

void delay_queue::sift_up(std::size_t index, const entry& moving) noexcept {
  while (index > 0) {
    const std::size_t parent = (index - 1) / arity;
    if (!earlier(moving, heap_[parent])) break;
    place(index, heap_[parent]);
    index = parent;
  }
  place(index, moving);
}

void delay_queue::sift_down(std::size_t index, const entry& moving) noexcept {
  for (std::size_t first = (index * arity) + 1; first < heap_.size(); first = (index * arity) + 1) {
    std::size_t child = first;
    for (std::size_t other = first + 1; other < std::min(first + arity, heap_.size()); ++other) {
      if (earlier(heap_[other], heap_[child])) child = other;
    }
    if (!earlier(heap_[child], moving)) break;
    place(index, heap_[child]);
    index = child;
  }
  place(index, moving);
}

}  // namespace millrace::detail
