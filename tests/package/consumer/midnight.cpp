#include <millrace/cron.hpp>

#include <chrono>
#include <ctime>

std::time_t first_midnight(const char* zone) {
  return std::chrono::system_clock::to_time_t(millrace::cron("@daily", zone)({}).value());
}
