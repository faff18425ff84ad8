#pragma once

#include "base/os/os.hpp"
#include "core/gates/gate.hpp"

#include <boost/container_hash/hash.hpp>
#include <boost/intrusive/unordered_set.hpp>

#include <algorithm>
#include <array>
#include <bit>
#include <concepts>
#include <functional>
#include <memory>
#include <mutex>
#include <random>
#include <string>
#include <string_view>
#include <utility>

namespace millrace::detail {

/// A key or a tenant, with its hash.
struct hashed_name {
  std::string_view text;
  std::size_t hash = 0;

  bool operator==(const hashed_name& other) const noexcept {
    return hash == other.hash && text == other.text;
  }
};

/// Names come from clients, who must not be able to choose some that collide. So each process has its own
/// seed.
inline hashed_name hashed(std::string_view name) {
  static const std::size_t seed =
      controlled ? 0 : boost::hash_value(std::pair(std::random_device()(), std::random_device()()));
  std::size_t hash = seed;
  boost::hash_range(hash, name.data(), name.data() + name.size());
  return {name, hash};
}

/// The limit of one key or tenant.
struct named_limit
    : limit,
      recycled,
      boost::intrusive::unordered_set_base_hook<boost::intrusive::link_mode<boost::intrusive::normal_link>> {
  named_limit(spin_lock& lock, hashed_name given) : limit(lock), name(given.text), hash(given.hash) {}

  const std::string name;
  const std::size_t hash;
};

/// Owns limits by name. A gate spreads its names over many tables, so that no table takes long to grow or to
/// read. One that has only a few allocates nothing. Not thread-safe.
template <std::derived_from<named_limit> Limit>
class limit_table {
 public:
  limit_table() = default;
  limit_table(const limit_table&) = delete;
  limit_table& operator=(const limit_table&) = delete;
  ~limit_table() { limits_.clear_and_dispose(std::default_delete<Limit>()); }

  [[nodiscard]] std::size_t size() const noexcept { return limits_.size(); }

  /// A new limit is guarded by `lock`. The second part says whether it is new.
  std::pair<Limit&, bool> find_or_add(hashed_name name, spin_lock& lock) {
    if (size() >= limits_.bucket_count()) resize(2 * size());
    typename limit_set::insert_commit_data place;
    const auto [found, is_new] = limits_.insert_check(name, place);
    return {is_new ? *limits_.insert_commit(*new Limit(lock, name), place) : *found, is_new};
  }

  void erase(Limit& unused) noexcept {
    limits_.erase_and_dispose(limits_.iterator_to(unused), std::default_delete<Limit>());
    // A burst of names must not leave its buckets behind.
    if (more_buckets_ && size() <= limits_.bucket_count() / 64) resize(4 * size());
  }

  /// Null if there is none.
  [[nodiscard]] const Limit* find(hashed_name name) const noexcept {
    const auto found = limits_.find(name);
    return found != limits_.end() ? &*found : nullptr;
  }

  /// Takes `guard`, the table's lock, for a few at a time. If the table is resized meanwhile, some are missed
  /// or seen twice.
  void for_each(spin_lock& guard, std::invocable<const Limit&> auto visit) const {
    constexpr std::size_t most_at_once = 512, worth_a_nap = 128;
    for (std::size_t next = 0, end = 1; next < end;) {
      std::unique_lock lock(guard);
      end = limits_.bucket_count();
      for (const std::size_t pause = std::min(next + most_at_once, end); next < pause; ++next)
        std::for_each(limits_.begin(next), limits_.end(next), std::ref(visit));
      const bool took_long = size() >= worth_a_nap;
      lock.unlock();
      if (took_long) os::nap();  // A spin lock is not fair, so those who wait need time to get it.
    }
  }

 private:
  struct name_of {
    using type = hashed_name;
    hashed_name operator()(const Limit& named) const noexcept { return {named.name, named.hash}; }
  };
  struct known_hash {
    /// The low bits have chosen the table.
    std::size_t operator()(const hashed_name& name) const noexcept { return name.hash >> 8U; }
  };
  using limit_set = boost::intrusive::unordered_set<Limit, boost::intrusive::key_of_value<name_of>,
                                                    boost::intrusive::hash<known_hash>,
                                                    boost::intrusive::power_2_buckets<true>>;
  using bucket = typename limit_set::bucket_type;

  /// Does nothing if there is no memory, which only makes the table slower.
  void resize(std::size_t wanted) noexcept {
    const std::size_t count = std::max(std::bit_ceil(wanted), first_buckets_.size());
    std::unique_ptr<bucket[]> made(count > first_buckets_.size() ? new (std::nothrow) bucket[count]
                                                                 : nullptr);
    if (!made && count > first_buckets_.size()) return;
    limits_.rehash({made ? made.get() : first_buckets_.data(), count});
    more_buckets_ = std::move(made);
  }

  std::array<bucket, 8> first_buckets_;
  std::unique_ptr<bucket[]> more_buckets_;
  limit_set limits_{{first_buckets_.data(), first_buckets_.size()}};
};

}  // namespace millrace::detail
