#include "limits/noisy_tenants.hpp"

#include "base/wording.hpp"

#include <algorithm>
#include <span>

namespace millrace::detail {
namespace {

/// In the workers' time.
constexpr std::chrono::seconds score_half_life{5};
/// What a rejection costs, and the least that a run does.
constexpr std::chrono::nanoseconds smallest_charge = std::chrono::microseconds(10);

}  // namespace

noisy_tenants::entry* noisy_tenants::charge(hashed_name tenant, std::chrono::nanoseconds cost) noexcept {
  since_decay_ += cost;
  if (since_decay_ >= score_half_life) {
    since_decay_ = {};
    for (entry& next : entries_) next.score /= 2;
  }
  const auto set = std::span(entries_).subspan(tenant.hash % sets * ways, ways);
  if (const auto own = std::ranges::find(set, tenant.hash, &entry::hash); own != set.end()) {
    own->score += cost;
    return &*own;
  }
  entry& weakest = *std::ranges::min_element(set, {}, &entry::score);
  weakest.score -= cost;
  if (weakest.score.count() >= 0) return nullptr;
  auto& name = names_[static_cast<std::size_t>(&weakest - entries_.data())];
  weakest = {
      .hash = tenant.hash, .score = -weakest.score, .length = tenant.text.copy(name.data(), name.size())};
  return &weakest;
}

void noisy_tenants::count_run(hashed_name tenant, std::chrono::nanoseconds length) noexcept {
  entry* own = charge(tenant, std::max(length, smallest_charge));
  if (own == nullptr) return;
  ++own->completed;
  own->run_time += length;
}

void noisy_tenants::count_rejection(hashed_name tenant) noexcept {
  if (entry* own = charge(tenant, smallest_charge)) ++own->rejected;
}

std::vector<noisy_tenant> noisy_tenants::all() const {
  std::vector<noisy_tenant> known;
  for (std::size_t index = 0; index < entries_.size(); ++index) {
    const entry& next = entries_[index];
    if (next.length == 0) continue;
    known.push_back({{.name = shown_part({names_[index].data(), next.length}),
                      .completed = next.completed,
                      .rejected = next.rejected,
                      .run_time = next.run_time},
                     next.hash,
                     next.score});
  }
  return known;
}

}  // namespace millrace::detail
