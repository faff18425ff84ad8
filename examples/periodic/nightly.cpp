// A nightly job, through the night on which Berlin's clocks skip its time, and then through a suspend.
// A manual clock makes the days pass at once. A real service leaves `.clock` out.

#include <millrace/cron.hpp>
#include <millrace/millrace.hpp>

#include <chrono>
#include <ctime>
#include <iomanip>
#include <iostream>
#include <memory>

using namespace std::chrono_literals;

int main() {
  const auto clock = std::make_shared<millrace::manual_clock>();
  clock->set_wall(std::chrono::sys_days(2030y / 3 / 30));
  millrace::scheduled_thread_pool_executor pool({.name = "upkeep", .core_threads = 1, .clock = clock});

  const auto back_up = [&clock] {
    const std::time_t now = std::chrono::system_clock::to_time_t(clock->wall_now());
    std::cout << "backup at " << std::put_time(std::gmtime(&now), "%F %R UTC") << '\n';
  };
  const millrace::scoped_periodic nightly =
      pool.schedule_by(millrace::cron("30 2 * * *", "Europe/Berlin"), back_up, {.name = "backup"});

  for (auto passed = 0min; passed < 72h; passed += 30min) {
    clock->advance(30min);
    pool.wait_idle(1min);
  }

  std::cout << "suspended for a week\n";
  clock->set_wall(clock->wall_now() + 7 * 24h);
  pool.wait_idle(1min);  // The seven missed runs make one.
}
