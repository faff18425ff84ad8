#include <serving/tcp_server.hpp>

#include <sys/resource.h>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/redirect_error.hpp>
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
constexpr auto never = connection::clock::time_point::max();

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

void report(const std::exception_ptr& failure) {
  try {
    std::rethrow_exception(failure);
  } catch (const std::exception& error) {
    std::cerr << "a connection failed: " << error.what() << '\n';
  }
}

}  // namespace

tcp_server::tcp_server(asio::io_context& io, millrace::thread_pool_executor& pool, const settings& options,
                       protocol speaks)
    : io_(io),
      pool_(pool),
      protocol_(std::move(speaks)),
      max_connections_(options.max_connections),
      idle_timeout_(options.idle_timeout),
      acceptor_(listen_on_loopback(io, options.port)),
      signals_(io, SIGINT, SIGTERM),
      changed_(io) {
  allow_all_descriptors();
}

void tcp_server::run() {
  // Any thread may shut the pool down, and the callback runs on that thread.
  const std::stop_callback on_shutdown(pool_.shutdown_token(),
                                       [this] { asio::post(io_, [this] { stop_accepting(); }); });
  watch_signals();
  asio::co_spawn(io_, accept_until_stopped(), [this](const std::exception_ptr& failure) noexcept {
    if (failure) std::rethrow_exception(failure);  // Terminates: unwinding would free what tasks still use.
    io_.stop();
  });
  io_.run();
  pool_.join();

  // The work is done, so a late signal should not turn the exit into a failure.
  signals_.clear();
  std::signal(SIGINT, SIG_IGN);
  std::signal(SIGTERM, SIG_IGN);
}

void tcp_server::watch_signals() {
  signals_.async_wait([this](error_code error, int /*signal*/) {
    if (error) return;
    if (pool_.is_shutdown()) {
      pool_.stop();
    } else {
      pool_.shutdown();
    }
    watch_signals();
  });
}

void tcp_server::stop_accepting() {
  acceptor_.close();
  for (connection& client : connections_) client.stop();
  changed_.cancel();
}

asio::awaitable<void> tcp_server::accept_until_stopped() {
  while (acceptor_.is_open()) {
    if (protocol_.on_full == when_full::wait && connections_.size() >= max_connections_) {
      co_await wait_for_change(never);
      continue;
    }
    error_code error;
    tcp::socket socket(io_);
    co_await acceptor_.async_accept(socket, asio::redirect_error(asio::use_awaitable, error));
    if (!acceptor_.is_open()) break;
    if (error) {
      co_await recover_from(error);
    } else {
      start_serving(std::move(socket));
    }
  }
  while (!connections_.empty()) co_await wait_for_change(never);
}

asio::awaitable<void> tcp_server::recover_from(error_code failure) {
  if (std::exchange(last_reported_, failure) != failure) {
    std::cerr << "cannot accept a connection, and will keep trying: " << failure.message() << '\n';
  }
  // Without a free descriptor, accept() fails even when nobody is waiting.
  error_code error;
  co_await acceptor_.async_wait(tcp::acceptor::wait_read, asio::redirect_error(asio::use_awaitable, error));
  const error_code changed = co_await wait_for_change(connection::clock::now() + accept_retry_pause);
  if (!error && !changed && failure == asio::error::no_descriptors) close_quietest_beyond(0);
}

asio::awaitable<error_code> tcp_server::wait_for_change(connection::clock::time_point until) {
  error_code changed;
  changed_.expires_at(until);
  co_await changed_.async_wait(asio::redirect_error(asio::use_awaitable, changed));
  co_return changed;
}

void tcp_server::start_serving(tcp::socket socket) {
  try {
    const auto client =
        connections_.emplace(connections_.end(), std::move(socket), protocol_.input_limit, idle_timeout_);
    asio::co_spawn(io_, protocol_.serve(*client), [this, client](const std::exception_ptr& failure) {
      if (failure) report(failure);
      connections_.erase(client);
      changed_.cancel();
    });
  } catch (const boost::system::system_error&) {
    report(std::current_exception());
  }
  close_quietest_beyond(max_connections_);
}

// Clients whose work is in the pool do not count: the pool's own bounds limit those.
void tcp_server::close_quietest_beyond(std::size_t limit) {
  if (protocol_.on_full != when_full::close_quietest || connections_.size() <= limit) return;
  std::size_t waiting = 0;
  connection* quietest = nullptr;
  for (connection& client : connections_) {
    if (!client.waits_for_client()) continue;
    ++waiting;
    if (quietest == nullptr || client.last_active() < quietest->last_active()) quietest = &client;
  }
  if (waiting > limit) quietest->close();
}

}  // namespace serving
