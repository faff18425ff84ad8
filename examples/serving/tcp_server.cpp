#include <serving/tcp_server.hpp>

#include <sys/resource.h>
#include <boost/asio/bind_executor.hpp>
#include <boost/asio/detached.hpp>
#include <boost/asio/redirect_error.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <boost/system/system_error.hpp>
#include <csignal>
#include <cstdint>
#include <exception>
#include <iostream>
#include <stdexcept>
#include <stop_token>
#include <string>
#include <utility>

namespace serving {
namespace {

using asio::ip::tcp;

constexpr std::chrono::milliseconds accept_retry_pause{10};

tcp::acceptor listen_on_loopback(asio::io_context& io, std::uint16_t port) {
  try {
    return {io, tcp::endpoint(asio::ip::address_v4::loopback(), port)};
  } catch (const boost::system::system_error& failure) {
    throw std::runtime_error("cannot listen on 127.0.0.1:" + std::to_string(port) + ": " +
                             failure.code().message());
  }
}

// The usual soft limit, 1,024, is there for select(), which Asio does not use here.
void allow_all_descriptors() noexcept {
  rlimit limit{};
  if (getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

}  // namespace

tcp_server::tcp_server(asio::io_context& io, millrace::thread_pool_executor& pool, const settings& options,
                       protocol speaks)
    : io_(io),
      pool_(pool),
      protocol_(std::move(speaks)),
      idle_timeout_(options.idle_timeout),
      grace_(options.grace),
      acceptor_(listen_on_loopback(io, options.port)),
      signals_(io, SIGINT, SIGTERM),
      connections_({.name = "connections", .capacity = options.max_connections}) {
  allow_all_descriptors();
}

void tcp_server::run() {
  clients_.spawn({.stop = closing_.get_token()}, io_.get_executor(), [this] { return accept_clients(); });
  signals_.async_wait([this](error_code /*error*/, int /*signal*/) { begin_shutdown(); });
  std::exception_ptr failure;
  clients_.async_join(asio::bind_executor(io_, [&](std::exception_ptr error) {
    if (!closing_.stop_requested()) failure = std::move(error);
    io_.stop();
  }));
  io_.run();
  pool_.join();
  if (failure) std::rethrow_exception(failure);

  // The work is done, so a late signal should not turn the exit into a failure.
  signals_.clear();
  std::signal(SIGINT, SIG_IGN);
  std::signal(SIGTERM, SIG_IGN);
}

void tcp_server::begin_shutdown() {
  acceptor_.close();
  closing_.request_stop();
  pool_.async_shutdown(grace_, asio::detached);
  // A client whose work is dropped at the end of the grace still has time to hear that.
  clients_.async_drain(grace_ + connection::closing_time, asio::detached);
  signals_.async_wait([this](error_code /*error*/, int /*signal*/) { pool_.stop(); });
}

asio::awaitable<void> tcp_server::accept_clients() {
  while (acceptor_.is_open()) {
    millrace::limiter::permit place = connections_.try_acquire(1);
    if (!place) place = co_await wait_for_place();
    if (!place) continue;

    error_code error;
    tcp::socket socket(io_);
    co_await acceptor_.async_accept(socket, asio::redirect_error(asio::use_awaitable, error));
    if (!error) {
      clients_.spawn(io_.get_executor(),
                     [this, client = std::move(socket), held = std::move(place)]() mutable {
                       return serve(std::move(client));
                     });
    } else if (acceptor_.is_open()) {
      co_await recover_from(error);
    }
  }
}

// May return none: every client may be being served, and one may become the quietest later.
asio::awaitable<millrace::limiter::permit> tcp_server::wait_for_place() {
  error_code error;
  auto token = asio::redirect_error(asio::use_awaitable, error);
  if (protocol_.on_full == when_full::wait) co_return co_await connections_.async_acquire(1, token);

  co_await acceptor_.async_wait(tcp::acceptor::wait_read, token);
  const millrace::limiter_stats places = connections_.stats();
  if (!error && places.in_use == places.capacity) close_quietest();
  co_return co_await connections_.async_acquire(1, accept_retry_pause, token);
}

asio::awaitable<void> tcp_server::recover_from(error_code failure) {
  if (std::exchange(last_reported_, failure) != failure) {
    std::cerr << "cannot accept a connection, and will keep trying: " << failure.message() << '\n';
  }
  // Without a free descriptor, accept() fails even when nobody is waiting.
  error_code error;
  co_await acceptor_.async_wait(tcp::acceptor::wait_read, asio::redirect_error(asio::use_awaitable, error));
  const std::size_t open = connections_.stats().in_use;
  asio::steady_timer pause(io_, accept_retry_pause);
  co_await pause.async_wait(asio::use_awaitable);
  if (!error && failure == asio::error::no_descriptors && connections_.stats().in_use == open)
    close_quietest();
}

asio::awaitable<void> tcp_server::serve(tcp::socket socket) try {
  connection client(std::move(socket), protocol_.input_limit, idle_timeout_, waiting_);
  const std::stop_callback on_closing(closing_.get_token(), [&client] { client.stop(); });
  co_await protocol_.serve(client);
} catch (const std::exception& failure) {  // It would cancel every other client.
  if (!millrace::this_task::stop_token().stop_requested())
    std::cerr << "a connection failed: " << failure.what() << '\n';
}

void tcp_server::close_quietest() {
  if (protocol_.on_full == when_full::close_quietest && !waiting_.empty()) waiting_.front().close();
}

}  // namespace serving
