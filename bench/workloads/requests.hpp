#pragma once

// Tasks that belong to a key, a tenant or a request.

#include <boost/asio/awaitable.hpp>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/io_context.hpp>
#include <cstddef>
#include <exception>
#include <stdexcept>
#include <vector>

#include "harness/meter.hpp"
#include "workloads/throughput.hpp"

namespace bench {

namespace asio = boost::asio;

/// One thing for each of `settings::clients`, handed out in turn to one producer.
template <class T>
class rotation {
 public:
  rotation(const settings& given, auto make) {
    if (given.producers != 1) throw std::invalid_argument("--producers must be 1");
    all_.reserve(given.clients);
    while (all_.size() < given.clients) all_.push_back(make(all_.size()));
  }

  const T& next() noexcept {
    if (next_ == all_.size()) next_ = 0;
    return all_[next_++];
  }

 private:
  std::vector<T> all_;
  std::size_t next_ = 0;
};

inline constexpr std::size_t fan_out_width = 64;

template <class Pool, auto FanOut>
asio::awaitable<void> fan_out_repeatedly(Pool& pool, working_task task, std::size_t count) {
  while (count != 0) {
    const std::size_t width = count < fan_out_width ? count : fan_out_width;
    co_await (pool.*FanOut)(task, width);
    count -= width;
  }
}

/// A coroutine on an I/O thread runs `fan_out_width` tasks on the pool, awaits them all, and repeats.
template <class Pool, auto FanOut>
figures fan_out(const settings& given) {
  asio::io_context io(1);
  Pool pool(given);
  return time_rounds(given, [&](std::size_t count) {
    asio::co_spawn(io, fan_out_repeatedly<Pool, FanOut>(pool, working_task(given), count),
                   [](const std::exception_ptr& error) {
                     if (error) std::rethrow_exception(error);
                   });
    io.restart();
    io.run();
  });
}

}  // namespace bench
