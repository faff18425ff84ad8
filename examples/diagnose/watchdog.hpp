#pragma once

#include <millrace/options.hpp>

#include <chrono>
#include <iostream>
#include <semaphore>

inline std::counting_semaphore<> reports{0};

/// Far quicker to report than a service would want.
inline millrace::watchdog_options impatient_watchdog() {
  using namespace std::chrono_literals;
  const auto print = [](const millrace::watchdog_report& report) {
    std::cout << to_string(report) + '\n';
    reports.release();
  };
  return {.long_task = 1s, .stalled_backlog = 1s, .on_report = print, .deadlock = 1s};
}

inline void wait_for_reports(int count) {
  while (count-- > 0) reports.acquire();
}
