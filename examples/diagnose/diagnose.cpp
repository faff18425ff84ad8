// Gets a pool into trouble, and prints what an operator would see. docs/guide/stalls.md reads the output.
//
//   diagnose stuck | mutex | saturated | lost | key | cycle | deadlock

#include "waits.hpp"
#include "watchdog.hpp"

#include <millrace/millrace.hpp>

#include <chrono>
#include <exception>
#include <iostream>
#include <latch>
#include <map>
#include <string>
#include <string_view>
#include <thread>

namespace {

using namespace std::chrono_literals;
using millrace::thread_pool_executor;

void read_from_silent_peer() { millrace::this_task::sleep_for(1h); }

void stuck_task() {
  thread_pool_executor pool({.name = "fetch", .core_threads = 2, .watchdog = impatient_watchdog()});
  auto prices = pool.submit({.name = "fetch prices"}, read_from_silent_peer);
  for (int page = 0; page < 20; ++page) pool.execute({.name = "fetch page"}, [] {});

  wait_for_reports(1);
  std::cout << '\n' << to_string(pool.dump());
  prices.cancel();
}

/// Offers 400 tasks a second, each of which waits 20 ms on something else. Returns the first refusal.
std::string offer_load(thread_pool_executor& pool) {
  std::string first_refusal;
  const auto start = std::chrono::steady_clock::now();
  for (int request = 0; request < 400; ++request) {
    std::this_thread::sleep_until(start + request * 2500us);
    try {
      pool.execute({.name = "query"}, [] { millrace::this_task::sleep_for(20ms); });
    } catch (const millrace::rejected_execution& refusal) {
      if (first_refusal.empty()) first_refusal = refusal.what();
    }
  }
  return first_refusal;
}

void saturated_pool() {
  thread_pool_executor pool({.name = "db", .core_threads = 2, .queue_capacity = 32, .timing = true});
  std::cout << offer_load(pool) << "\n\n" << to_string(pool.dump());

  const millrace::pool_timing timing = pool.timing();
  std::cout << "\nmedian queue wait: at most " << timing.queue_wait.quantile(0.5) / 1ms << " ms\n"
            << "mean run time: " << static_cast<int>(timing.run_time.sum / timing.run_time.count() / 1ms)
            << " ms\n";

  const auto rejected_before = pool.stats().rejected;
  pool.reconfigure({.core_threads = 12, .max_threads = 12});
  offer_load(pool);
  std::cout << "\nrejected with 2 threads: " << rejected_before
            << "\nrejected with 12 threads: " << pool.stats().rejected - rejected_before << '\n';
}

void deadlock() {
  thread_pool_executor orders({.name = "orders", .core_threads = 1, .watchdog = impatient_watchdog()});
  thread_pool_executor stock({.name = "stock", .core_threads = 1, .watchdog = impatient_watchdog()});
  std::latch both_started(2);

  orders.execute({.name = "place order"}, [&] {
    both_started.arrive_and_wait();
    stock.submit({.name = "reserve item"}, [] {}, boost::asio::use_future).wait();
  });
  stock.execute({.name = "restock"}, [&] {
    both_started.arrive_and_wait();
    orders.submit({.name = "list back orders"}, [] {}, boost::asio::use_future).wait();
  });

  wait_for_reports(4);
  std::cout << '\n' << to_string(orders.dump()) << '\n' << to_string(stock.dump());

  stock.reconfigure({.core_threads = 2, .max_threads = 2});
  const bool drained = stock.wait_idle(1min) && orders.wait_idle(1min);
  std::cout << "\nwith a second worker in stock: " << (drained ? "both pools drained" : "still stuck")
            << '\n';
}

}  // namespace

int main(int argc, char** argv) try {
  const std::map<std::string_view, void (*)()> troubles{
      {"stuck", stuck_task},     {"mutex", unreleased_mutex}, {"saturated", saturated_pool},
      {"lost", lost_coroutines}, {"key", stuck_key},          {"cycle", cycle_of_awaits},
      {"deadlock", deadlock}};
  const auto chosen = troubles.find(argc == 2 ? argv[1] : "");
  if (chosen == troubles.end()) {
    std::cerr << "usage: diagnose stuck | mutex | saturated | lost | key | cycle | deadlock\n";
    return 2;
  }
  chosen->second();
  return 0;
} catch (const std::exception& error) {
  std::cerr << "diagnose: " << error.what() << '\n';
  return 1;
}
