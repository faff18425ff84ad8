#pragma once

// Lets a pool's threads run the `io_context` that the pool derives from, through its public members.

#include <millrace/detail/asio/event_loop.hpp>
#include <millrace/detail/io_driver.hpp>
#include <millrace/detail/local_values.hpp>
#include <millrace/detail/task_access.hpp>

#include <array>
#include <boost/asio/bind_allocator.hpp>
#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/icmp.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/ip/udp.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>
#include <cstddef>
#include <optional>

namespace millrace::detail {

namespace asio = boost::asio;

/// Room for the one operation that wakes a poller, which must not fail for want of memory.
struct alignas(std::max_align_t) wakeup_storage {
  std::array<std::byte, 256> bytes;
};

template <class T>
struct wakeup_allocator {
  using value_type = T;

  explicit wakeup_allocator(wakeup_storage& room) noexcept : storage(&room) {}
  template <class Other>
  wakeup_allocator(const wakeup_allocator<Other>& other) noexcept : storage(other.storage) {}

  T* allocate(std::size_t /*one*/) const noexcept {
    static_assert(sizeof(T) <= sizeof(wakeup_storage) && alignof(T) <= alignof(wakeup_storage));
    return reinterpret_cast<T*>(storage);
  }
  void deallocate(T* /*operation*/, std::size_t /*one*/) const noexcept {}
  bool operator==(const wakeup_allocator&) const noexcept = default;

  wakeup_storage* storage;
};

/// It is a service so that it outlives the operations that it has posted.
class asio_driver final : public asio::execution_context::service, private io_driver {
 public:
  static inline asio::execution_context::id id;

  /// Opens nothing and starts nothing.
  static void install(asio::io_context& context, pool_core& pool) {
    asio_driver& driver = asio::use_service<asio_driver>(context);
    driver.pool_ = &pool;
    set_io_driver(pool, driver);
  }

  /// Asio recycles its small allocations only on threads that are inside some context's `run()`.
  static void run_in_frame(task& body) {
    asio::io_context frame(1);
    asio::post(frame, [&body] {
      set_host_event_loop(current_event_loop());
      body();
    });
    frame.run();
  }

  explicit asio_driver(asio::io_context& owner) : service(owner), context_(owner) {}

 private:
  void shutdown() override {
    alarm_.reset();
    work_.reset();
  }

  bool poll_one() override { return context_.poll_one() != 0; }
  bool run_one() override { return context_.run_one() != 0; }

  // Asio has no public name for these services. Every I/O object but a resolver starts the reactor.
  [[nodiscard]] bool has_io_objects() const noexcept override {
#ifdef BOOST_ASIO_HAS_IOCP
    return true;  // The completion port is the context itself, so nothing tells.
#else
#ifdef BOOST_ASIO_HAS_IO_URING_AS_DEFAULT
    using reactor = asio::detail::io_uring_service;
#else
    using reactor = asio::detail::reactor;
#endif
    return asio::has_service<reactor>(context_) || has_resolver<asio::ip::tcp>() ||
           has_resolver<asio::ip::udp>() || has_resolver<asio::ip::icmp>();
#endif
  }

  template <class Protocol>
  [[nodiscard]] bool has_resolver() const noexcept {
    return asio::has_service<asio::detail::resolver_service<Protocol>>(context_);
  }

  void post_wakeup() noexcept override {
    const wakeup_allocator<void> allocator(wakeup_);
    asio::post(context_, asio::bind_allocator(allocator, [pool = pool_] { wakeup_arrived(*pool); }));
  }

  // `run_one_until()` would round up to a millisecond, and wake every second.
  void set_alarm(time_point real_time) override {
    if (real_time == never) return alarm_.reset();
    if (!alarm_) alarm_.emplace(context_);
    alarm_->expires_at(real_time);
    alarm_->async_wait([pool = pool_](boost::system::error_code aborted) { alarm_ended(*pool, !aborted); });
  }

  void release_work_guard() noexcept override { work_.reset(); }

  bool restart_if_stopped() noexcept override {
    if (!context_.stopped()) return false;
    if (!work_) work_.emplace(context_.get_executor());
    context_.restart();
    return true;
  }

  using executor = asio::io_context::executor_type;
  using clock = time_point::clock;

  asio::io_context& context_;
  pool_core* pool_ = nullptr;
  std::optional<asio::executor_work_guard<executor>> work_{context_.get_executor()};
  std::optional<asio::basic_waitable_timer<clock, asio::wait_traits<clock>, executor>> alarm_;
  wakeup_storage wakeup_{};
};

}  // namespace millrace::detail
