#pragma once

// The workloads of the two pools that are Asio execution contexts, and keep it in a member `context`.

#include <boost/asio/awaitable.hpp>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/defer.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/strand.hpp>
#include <cstddef>
#include <exception>
#include <utility>

#include "harness/meter.hpp"
#include "workloads/common.hpp"
#include "workloads/mixed.hpp"
#include "workloads/overload.hpp"
#include "workloads/scaling.hpp"
#include "workloads/sockets.hpp"
#include "workloads/timers.hpp"

namespace bench {

namespace asio = boost::asio;

template <class Pool>
struct through_post {
  explicit through_post(const settings& given) : pool(given) {}
  void post(auto handler) { asio::post(pool.context, std::move(handler)); }
  Pool pool;
};

template <class Pool>
struct through_defer {
  explicit through_defer(const settings& given) : pool(given) {}
  void post(auto handler) { asio::defer(pool.context, std::move(handler)); }
  Pool pool;
};

template <class Pool>
struct through_strand {
  explicit through_strand(const settings& given) : pool(given) {}
  void post(auto handler) { asio::post(strand, std::move(handler)); }
  Pool pool;
  asio::strand<typename decltype(Pool::context)::executor_type> strand{pool.context.get_executor()};
};

template <class Pool, auto Offload>
asio::awaitable<void> offload_repeatedly(Pool& pool, std::size_t count) {
  for (echo_task task{0}; task.value < count; ++task.value) {
    const std::size_t result = co_await (pool.*Offload)(task);
    task.check(result);
  }
}

/// `chains` coroutines on one I/O thread each run a task on the pool, resume with its result, and repeat.
template <class Pool, auto Offload>
figures offload(const settings& given) {
  asio::io_context io(1);
  Pool pool(given);
  return time_rounds(given, [&](std::size_t count) {
    for (std::size_t chain = 0; chain < given.chains; ++chain) {
      asio::co_spawn(io, offload_repeatedly<Pool, Offload>(pool, share_of(count, given.chains, chain)),
                     [](const std::exception_ptr& error) {
                       if (error) std::rethrow_exception(error);
                     });
    }
    io.restart();
    io.run();
  });
}

/// The common workloads, and those that only these two pools run.
template <contestant Pool, timer_contestant Timers>
workload_table asio_workloads() {
  workload_table table = common_workloads<Pool>();
  table.merge(scaling_workloads<Pool>());
  table.merge(socket_workloads<Pool>());
  table.insert({{"post", flood<through_post<Pool>>},
                {"post-chains", chains<through_post<Pool>>},
                {"defer-chains", chains<through_defer<Pool>>},
                {"strand", flood<through_strand<Pool>>},
                {"offload", offload<Pool, &Pool::offload>},
                {"offload-token", offload<Pool, &Pool::offload_with_token>},
                {"backlog", backlog<Pool>},
                {"overload", overload<Pool>},
                {"mixed", mixed<Pool>},
                {"timers", schedule_and_cancel<Timers>},
                {"lateness", lateness<Timers>}});
  return table;
}

}  // namespace bench
