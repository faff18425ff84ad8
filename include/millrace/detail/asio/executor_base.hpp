#pragma once

#include <millrace/detail/core_api.hpp>
#include <millrace/pool_control.hpp>

#include <boost/asio/detail/bind_handler.hpp>
#include <boost/asio/detail/executor_function.hpp>
#include <boost/asio/execution/blocking.hpp>
#include <boost/asio/execution/outstanding_work.hpp>
#include <boost/asio/execution/relationship.hpp>
#include <cstdint>
#include <utility>

namespace millrace::detail {

namespace asio = boost::asio;

// asio::post wraps each handler in this, whose hand-written constructors only forward to the handler's.
template <class Handler>
inline constexpr bool relocatable<asio::detail::binder0<Handler>> = relocatable<Handler>;

// `any_io_executor` passes every handler on in this, which is one pointer.
template <>
inline constexpr bool relocatable_owner<asio::detail::executor_function> =
    sizeof(asio::detail::executor_function) == sizeof(void*);

/// `binder0` returns nothing, so calling it would drop a coroutine unstarted.
template <class F>
inline constexpr bool wraps_coroutine = false;
template <class Handler>
inline constexpr bool wraps_coroutine<asio::detail::binder0<Handler>> =
    coroutine_function<Handler> || lazy_function<Handler>;

/// A pool and three property bits in one word, which keeps a type-erased strand free of allocation.
/// Counts as outstanding work while `tracked` is set.
class tagged_pool {
 public:
  static constexpr std::uintptr_t never_blocks = 1, continuation = 2, tracked = 4;

  explicit tagged_pool(pool_core& pool) noexcept : word_(reinterpret_cast<std::uintptr_t>(&pool)) {}
  tagged_pool(const tagged_pool& other, std::uintptr_t set, std::uintptr_t clear) noexcept
      : word_((other.word_ | set) & ~clear) {
    if (has(tracked)) work_started(core());
  }
  tagged_pool(const tagged_pool& other) noexcept : tagged_pool(other, 0, 0) {}
  tagged_pool(tagged_pool&& other) noexcept : word_(std::exchange(other.word_, other.word_ & ~tracked)) {}
  tagged_pool& operator=(tagged_pool other) noexcept {
    std::swap(word_, other.word_);
    return *this;
  }
  [[gnu::always_inline]] ~tagged_pool() {
    if (has(tracked)) work_finished(core());
  }

  [[nodiscard]] bool has(std::uintptr_t bit) const noexcept { return (word_ & bit) != 0; }
  [[nodiscard]] pool_core& core() const noexcept {
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    return *reinterpret_cast<pool_core*>(word_ & ~(never_blocks | continuation | tracked));
  }

  bool operator==(const tagged_pool&) const noexcept = default;

 private:
  std::uintptr_t word_;
};

/// The properties that Asio asks of an executor. `Executor` has `rebound(tagged_pool)`.
template <class Executor>
class executor_base {
  using blocking = asio::execution::blocking_t;
  using relationship = asio::execution::relationship_t;
  using outstanding_work = asio::execution::outstanding_work_t;

 public:
  explicit executor_base(tagged_pool pool) noexcept : pool_(std::move(pool)) {}

  /// For `asio::require` and `asio::prefer`: a copy with that property. Thread-safe.
  [[nodiscard]] Executor require(blocking::possibly_t /*property*/) const noexcept {
    return with(0, tagged_pool::never_blocks);
  }
  [[nodiscard]] Executor require(blocking::never_t /*property*/) const noexcept {
    return with(tagged_pool::never_blocks, 0);
  }
  [[nodiscard]] Executor require(relationship::fork_t /*property*/) const noexcept {
    return with(0, tagged_pool::continuation);
  }
  [[nodiscard]] Executor require(relationship::continuation_t /*property*/) const noexcept {
    return with(tagged_pool::continuation, 0);
  }
  [[nodiscard]] Executor require(outstanding_work::untracked_t /*property*/) const noexcept {
    return with(0, tagged_pool::tracked);
  }
  [[nodiscard]] Executor require(outstanding_work::tracked_t /*property*/) const noexcept {
    return with(tagged_pool::tracked, 0);
  }

  /// For `asio::query`: the property that this copy has. Thread-safe.
  [[nodiscard]] blocking query(blocking /*property*/) const noexcept {
    return never_blocks() ? blocking(blocking::never) : blocking(blocking::possibly);
  }
  [[nodiscard]] relationship query(relationship /*property*/) const noexcept {
    return pool_.has(tagged_pool::continuation) ? relationship(relationship::continuation)
                                                : relationship(relationship::fork);
  }
  [[nodiscard]] outstanding_work query(outstanding_work /*property*/) const noexcept {
    return tracked() ? outstanding_work(outstanding_work::tracked)
                     : outstanding_work(outstanding_work::untracked);
  }

 protected:
  [[nodiscard]] const tagged_pool& pool() const noexcept { return pool_; }
  [[nodiscard]] pool_core& core() const noexcept { return pool_.core(); }
  [[nodiscard]] bool never_blocks() const noexcept { return pool_.has(tagged_pool::never_blocks); }
  [[nodiscard]] bool tracked() const noexcept { return pool_.has(tagged_pool::tracked); }

 private:
  friend struct core_access;

  [[nodiscard]] Executor with(std::uintptr_t set, std::uintptr_t clear) const noexcept {
    return static_cast<const Executor&>(*this).rebound(tagged_pool(pool_, set, clear));
  }

  tagged_pool pool_;
};

/// Finds the core of a pool, or of one of its executors.
struct core_access {
  static pool_core& of(const pool_control& pool) noexcept { return pool.core(); }

  template <class Executor>
  static pool_core& of(const executor_base<Executor>& executor) noexcept {
    return executor.core();
  }
};

}  // namespace millrace::detail
