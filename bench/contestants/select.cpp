// Both pools on Asio's select reactor. A workload's name is that of its pool.

#include <millrace/thread_pool_executor.hpp>

#include <boost/asio/thread_pool.hpp>
#include <cstddef>

#include "workloads/sockets.hpp"

namespace bench {
namespace {

template <class Context>
struct socket_host {
  explicit socket_host(const settings& given) : context(given.workers) {}

  auto executor_for(std::size_t /*connection*/) { return context.get_executor(); }

  Context context;
};

}  // namespace

workload_table workloads() {
  return {{"millrace", socket_trips<socket_host<millrace::thread_pool_executor>, socket_layout::plain>},
          {"asio", socket_trips<socket_host<asio::thread_pool>, socket_layout::plain>}};
}

}  // namespace bench
