#pragma once

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <functional>
#include <map>
#include <utility>
#include <vector>

namespace millrace::detail {

/// Keeps the few entries that have the highest scores. Of two that are level, it keeps the first.
template <std::movable Entry>
class leaderboard {
 public:
  explicit leaderboard(std::size_t places) noexcept : places_(places) {}

  /// Whether add() would keep an entry with that score. Zero never places.
  [[nodiscard]] bool admits(std::size_t score) const noexcept {
    return score > (entries_.size() < places_ ? 0 : entries_.rbegin()->first);
  }
  void add(std::size_t score, Entry entry) {
    entries_.emplace(score, std::move(entry));
    if (entries_.size() > places_) entries_.erase(std::prev(entries_.end()));
  }
  /// The highest first.
  [[nodiscard]] std::vector<Entry> entries() && {
    std::vector<Entry> all;
    all.reserve(entries_.size());
    for (auto& [score, entry] : entries_) all.push_back(std::move(entry));
    return all;
  }

 private:
  std::size_t places_;
  std::multimap<std::size_t, Entry, std::greater<>> entries_;
};

/// Keeps the `each` entries that are highest by one measure, followed by as many others by a second.
template <class Entry>
void keep_leaders(std::vector<Entry>& all, std::size_t each, std::invocable<const Entry&> auto first,
                  std::invocable<const Entry&> auto second) {
  const auto at = [&all](std::size_t index) {
    return all.begin() + static_cast<std::ptrdiff_t>(std::min(index, all.size()));
  };
  std::ranges::partial_sort(at(0), at(each), all.end(), std::greater(), first);
  std::ranges::partial_sort(at(each), at(2 * each), all.end(), std::greater(), second);
  all.erase(at(2 * each), all.end());
}

}  // namespace millrace::detail
