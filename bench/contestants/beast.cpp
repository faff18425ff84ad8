// The Beast server on each pool, with each stream. A workload is named "beast-<pool>-<stream>".

#include "workloads/beast.hpp"

#include <millrace/beast.hpp>
#include <millrace/thread_pool_executor.hpp>

#include <boost/asio/strand.hpp>
#include <boost/asio/thread_pool.hpp>
#include <cstddef>

#include "contestants/sharded.hpp"

namespace bench {
namespace {

struct strands_on_asio {
  explicit strands_on_asio(const settings& given) : pool(given.workers) {}
  auto executor_for(std::size_t /*connection*/) { return asio::make_strand(pool); }
  asio::thread_pool pool;
};

struct strands_on_millrace {
  explicit strands_on_millrace(const settings& given) : pool({.core_threads = given.workers}) {
    pool.prestart_core_threads();
  }
  auto executor_for(std::size_t /*connection*/) { return asio::make_strand(pool); }
  millrace::thread_pool_executor pool;
};

}  // namespace

workload_table workloads() {
  return {{"beast-asio-beast", beast_requests<strands_on_asio, beast::tcp_stream>},
          {"beast-asio-millrace", beast_requests<strands_on_asio, millrace::tcp_stream>},
          {"beast-millrace-beast", beast_requests<strands_on_millrace, beast::tcp_stream>},
          {"beast-millrace-millrace", beast_requests<strands_on_millrace, millrace::tcp_stream>},
          {"beast-sharded-beast", beast_requests<sharded_contexts, beast::tcp_stream>},
          {"beast-sharded-millrace", beast_requests<sharded_contexts, millrace::tcp_stream>}};
}

}  // namespace bench
