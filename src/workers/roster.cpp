#include "workers/roster.hpp"

#include <algorithm>
#include <iterator>

namespace millrace::detail {
namespace {

// The one wanted is nearly always the last.
void remove(std::vector<worker*>& list, const worker& member) noexcept {
  list.erase(std::next(std::find(list.rbegin(), list.rend(), &member)).base());
}

}  // namespace

worker& roster::vacancy(bool timing) {
  if (vacant_.empty()) {
    if (all_.size() == all_.capacity()) {
      const std::size_t room = (2 * all_.size()) + 4;
      vacant_.reserve(room);
      parked_.reserve(room);
      all_.reserve(room);
    }
    all_.push_back(std::make_unique<worker>(all_.size(), timing));
    vacant_.push_back(all_.back().get());
    ++heads_[static_cast<std::size_t>(duty::vacant)];
  }
  return *vacant_.back();
}

void roster::assign(worker& member, duty next) noexcept {
  if (member.status == duty::vacant) remove(vacant_, member);
  if (member.status == duty::parked) remove(parked_, member);
  --heads_[static_cast<std::size_t>(member.status)];
  member.status = next;
  ++heads_[static_cast<std::size_t>(next)];
  if (next == duty::vacant) vacant_.push_back(&member);
  if (next == duty::parked) parked_.push_back(&member);
  largest = std::max(largest, live());
}

}  // namespace millrace::detail
