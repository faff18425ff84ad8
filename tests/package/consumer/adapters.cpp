#include <millrace/admin.hpp>
#include <millrace/lockfree.hpp>
#include <millrace/thread_pool_executor.hpp>

#include <iostream>

int main() {
  millrace::thread_pool_executor pool({.core_threads = 1, .queue = millrace::queues::lockfree()});
  std::cout << "lockfree: " << pool.submit([] { return 42; }).get() << '\n';

  millrace::admin_server admin;
  admin.add(pool);
  std::cout << "admin: " << (admin.port() != 0 ? "listening" : "no port") << '\n';
}
