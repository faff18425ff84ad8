// The pool is an Asio executor. Work that enters through get_executor() is a handler: it is never refused,
// and `queue_capacity` does not bound it.

#include <millrace/millrace.hpp>

#include <atomic>
#include <boost/asio/post.hpp>
#include <boost/asio/strand.hpp>
#include <iostream>

namespace asio = boost::asio;

int main() {
  std::atomic<int> parallel = 0;
  int serial = 0;  // Guarded by the strand.

  millrace::thread_pool_executor pool({.core_threads = 4, .queue_capacity = 8});
  const auto strand = asio::make_strand(pool);

  for (int i = 0; i < 1000; ++i) {
    asio::post(pool, [&parallel] { ++parallel; });  // On any worker, side by side.
    asio::post(strand, [&serial] { ++serial; });    // One at a time, in order.
  }
  pool.join();

  std::cout << "parallel: " << parallel << ", serial: " << serial << ", rejected: " << pool.stats().rejected
            << '\n';
}
