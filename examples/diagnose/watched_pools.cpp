// Two pools under a load that comes in waves, with an admin server to watch and resize them. Enter ends it.

#include <millrace/admin.hpp>
#include <millrace/millrace.hpp>

#include <chrono>
#include <cmath>
#include <exception>
#include <iostream>
#include <random>
#include <stop_token>
#include <thread>

namespace {

using namespace std::chrono_literals;

millrace::pool_options watched_options() {
  return {.name = "images",
          .core_threads = 2,
          .max_threads = 6,
          .keep_alive = 2s,
          .queue_capacity = 64,
          .on_full = millrace::rejection::discard(),
          .timing = true,
          .watchdog = millrace::watchdog_options{.long_task = 5s}};
}

void log_change(const millrace::admin_change& change) { std::clog << to_string(change) + '\n'; }

/// From 20 to 380 tasks a second and back, every 25 s. Six workers can do about 300.
void offer_waves(const std::stop_token& stop, millrace::thread_pool_executor& pool) {
  std::minstd_rand dice;
  std::exponential_distribution<> cost;
  const auto start = std::chrono::steady_clock::now();
  for (std::chrono::duration<double> time{}; !stop.stop_requested();) {
    time += 1s / (200 - 180 * std::cos(time / 4s));
    std::this_thread::sleep_until(start + time);
    const auto length = 20ms * cost(dice);
    pool.execute({.name = length > 20ms ? "resize photo" : "make thumbnail"},
                 [length] { millrace::this_task::sleep_for(length); });
  }
}

void serve(millrace::thread_pool_executor& images, millrace::thread_pool_executor& upkeep) {
  millrace::admin_server admin({.on_change = log_change});
  admin.add(images);
  admin.add(upkeep);
  std::cout << "admin page at " << admin.url() << '\n' << std::flush;
  std::cin.get();
}

}  // namespace

int main() try {
  millrace::thread_pool_executor images(watched_options());
  millrace::scheduled_thread_pool_executor upkeep({.name = "upkeep", .core_threads = 1, .timing = true});
  upkeep.schedule_at_fixed_rate(0s, 3s, [] { millrace::this_task::sleep_for(1s); }, {.name = "trim cache"});

  const std::jthread load([&images](const std::stop_token& stop) { offer_waves(stop, images); });
  serve(images, upkeep);
  return 0;
} catch (const std::exception& error) {
  std::cerr << "watched_pools: " << error.what() << '\n';
  return 1;
}
