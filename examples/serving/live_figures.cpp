#include <serving/live_figures.hpp>

#include <iostream>
#include <sstream>

namespace serving {
namespace {

void print(const millrace::pool_stats& now) {
  std::ostringstream line;
  line << "threads=" << now.pool_size << " active=" << now.active_threads << " queued=" << now.queue_size
       << " waiting=" << now.waiting_producers << " completed=" << now.completed << " failed=" << now.failed
       << " rejected=" << now.rejected << " expired=" << now.expired << " cancelled=" << now.cancelled
       << '\n';
  std::cout << line.str() << std::flush;
}

}  // namespace

live_figures::live_figures(const millrace::pool_control& watched, std::chrono::milliseconds period) {
  if (period == std::chrono::milliseconds::zero()) return;
  printing_ =
      scheduler_.schedule_at_fixed_rate(period, period, [&watched] { print(watched.stats()); },
                                        {.name = "figures", .missed = millrace::missed_runs::coalesce});
}

}  // namespace serving
