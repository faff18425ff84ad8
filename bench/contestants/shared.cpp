// One io_context, which every thread runs.

#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>
#include <cstddef>
#include <thread>
#include <vector>

#include "workloads/sockets.hpp"

namespace bench {
namespace {

class shared_context {
 public:
  explicit shared_context(const settings& given) : context_(static_cast<int>(given.workers)) {
    while (threads_.size() < given.workers) threads_.emplace_back([this] { context_.run(); });
  }
  ~shared_context() { context_.stop(); }

  auto executor_for(std::size_t /*connection*/) { return context_.get_executor(); }

 private:
  asio::io_context context_;
  asio::executor_work_guard<asio::io_context::executor_type> work_{context_.get_executor()};
  std::vector<std::jthread> threads_;
};

}  // namespace

workload_table workloads() { return socket_workloads<shared_context>(); }

}  // namespace bench
