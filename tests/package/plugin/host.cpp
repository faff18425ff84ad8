#include "plugin.hpp"

#include <iostream>
#include <string_view>

namespace {

bool catches_a_refusal(millrace::thread_pool_executor& pool) {
  pool.shutdown();
  try {
    give_work(pool);
  } catch (const millrace::rejected_execution& error) {
    return error.code() == millrace::errc::shut_down;
  }
  return false;
}

}  // namespace

// Only a shared Millrace lets the two use one pool.
int main(int argc, char** argv) {
  std::cout << use_adapters() << '\n';
  if (argc < 2 || std::string_view(argv[1]) != "--share") return 0;

  const auto pool = make_pool();
  const bool worker = pool->submit([&] { return is_worker_of(*pool); }).get();
  const bool executor = executor_of(*pool) == boost::asio::any_io_executor(pool->get_executor());
  const bool refusal = catches_a_refusal(*pool);
  std::cout << "worker: " << worker << "\nexecutor: " << executor << "\nrefusal: " << refusal << '\n';
  return worker && executor && refusal ? 0 : 1;
}
