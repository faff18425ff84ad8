#pragma once

#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>
#include <cstddef>
#include <thread>
#include <vector>

#include "harness/settings.hpp"

namespace bench {

/// One `io_context(1)` for each thread. A connection stays on one thread.
class sharded_contexts {
 public:
  explicit sharded_contexts(const settings& given) : shards_(given.workers) {}

  auto executor_for(std::size_t connection) {
    return shards_[connection % shards_.size()].context.get_executor();
  }

 private:
  struct shard {
    ~shard() { context.stop(); }

    boost::asio::io_context context{1};
    boost::asio::executor_work_guard<boost::asio::io_context::executor_type> work{context.get_executor()};
    std::jthread thread{[this] { context.run(); }};
  };

  std::vector<shard> shards_;
};

}  // namespace bench
