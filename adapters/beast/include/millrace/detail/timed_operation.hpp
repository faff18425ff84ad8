#pragma once

#include <millrace/detail/timed_socket.hpp>

#include <atomic>
#include <boost/asio/associated_executor.hpp>
#include <boost/asio/associator.hpp>
#include <boost/asio/handler_continuation_hook.hpp>
#include <boost/beast/core/error.hpp>
#include <boost/system/error_code.hpp>
#include <cstdint>
#include <memory>
#include <type_traits>
#include <utility>

namespace millrace::detail {

enum class socket_operation : std::uint8_t { read, empty_read, write, connect };

/// Marks one operation of a `timed_socket` as pending, until it finishes or is destroyed.
template <class Socket>
class pending_operation {
 public:
  using direction = typename timed_socket<Socket>::direction;

  /// An operation that the stream does not follow.
  pending_operation() noexcept = default;
  /// `number` is zero if the operation has no deadline.
  pending_operation(std::shared_ptr<timed_socket<Socket>> owner, direction& side, bool connects,
                    std::uint64_t number) noexcept
      : owner_(std::move(owner)), side_(&side), number_(number), connects_(connects) {
    mark(side, true);
  }
  pending_operation(pending_operation&& other) noexcept
      : owner_(std::move(other.owner_)),
        side_(std::exchange(other.side_, nullptr)),
        number_(other.number_),
        connects_(other.connects_) {}
  pending_operation& operator=(pending_operation&&) = delete;

  ~pending_operation() {
    if (!owner_) return;
    finish();
    if (number_ != 0) owner_->cancel_timer_if_unused();
  }

  /// Returns true if the operation timed out.
  bool finish() noexcept {
    direction* side = std::exchange(side_, nullptr);
    if (side == nullptr) return false;
    mark(*side, false);
    return number_ != 0 && owner_->finish(*side, number_);
  }

 private:
  void mark(direction& side, bool pending) noexcept {
    side.pending.store(pending, std::memory_order_relaxed);
    if (connects_) owner_->reads.pending.store(pending, std::memory_order_relaxed);
  }

  std::shared_ptr<timed_socket<Socket>> owner_;
  direction* side_ = nullptr;
  std::uint64_t number_ = 0;
  bool connects_ = false;
};

/// Completes an operation, with `beast::error::timeout` if its deadline closed the socket.
template <class Socket, class Handler>
struct timed_handler {
  template <class... Results>
  void operator()(boost::system::error_code error, Results... results) {
    // It outlives the call, so that an operation which the handler starts finds the timer still set.
    pending_operation<Socket> ending = std::move(operation);
    if (ending.finish()) error = boost::beast::error::timeout;
    std::move(handler)(error, std::move(results)...);
  }

  friend bool asio_handler_is_continuation(timed_handler* self) {
    using asio::asio_handler_is_continuation;
    return asio_handler_is_continuation(std::addressof(self->handler));
  }

  Handler handler;
  pending_operation<Socket> operation;
};

/// The initiation of each of a stream's operations.
template <class Socket>
struct initiate_timed {
  using executor_type = typename Socket::executor_type;
  [[nodiscard]] executor_type get_executor() const noexcept { return (*stream)->socket.get_executor(); }

  /// `start(socket, handler)` starts the socket's own operation.
  template <class Handler, class Start>
  void operator()(Handler&& handler, socket_operation kind, Start start) const {
    using wrapper = timed_handler<Socket, std::decay_t<Handler>>;
    using enum socket_operation;
    // A copy, since the operation may complete on another thread, and destroy the stream, before this
    // returns.
    const std::shared_ptr<timed_socket<Socket>> owner = *stream;
    auto& side = kind == read || kind == empty_read ? owner->reads : owner->writes;
    const time_point deadline = side.next_deadline;
    // The timer would never catch a peer that always has data ready. A connect would open the socket again.
    const bool is_late = deadline != never && kind != connect && deadline <= time_point::clock::now();

    // Only an empty operation may overlap another of its direction. TLS makes one to defer a completion.
    if (side.pending.load(std::memory_order_relaxed) || (kind == empty_read && !is_late)) {
      return start(owner->socket, wrapper{std::forward<Handler>(handler), {}});
    }

    const std::uint64_t number = deadline == never ? 0 : ++side.started;
    task on_deadline;
    if (is_late) {
      owner->time_out(side, number);
    } else if (number != 0) {
      on_deadline =
          owner->closer(side, number, asio::get_associated_executor(handler, owner->socket.get_executor()));
    }
    start(owner->socket, wrapper{std::forward<Handler>(handler), {owner, side, kind == connect, number}});
    if (on_deadline) owner->watch(side, number, deadline, std::move(on_deadline));
  }

  const std::shared_ptr<timed_socket<Socket>>* stream;
};

}  // namespace millrace::detail

template <template <class, class> class Associator, class Socket, class Handler, class Default>
struct boost::asio::associator<Associator, millrace::detail::timed_handler<Socket, Handler>, Default>
    : Associator<Handler, Default> {
  template <class... Candidate>
  static decltype(auto) get(const millrace::detail::timed_handler<Socket, Handler>& wrapper,
                            const Candidate&... candidate) noexcept {
    return Associator<Handler, Default>::get(wrapper.handler, candidate...);
  }
};
