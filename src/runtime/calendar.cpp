#include "runtime/calendar.hpp"

#include "tasks/record_extras.hpp"

#include <stdexcept>
#include <system_error>

namespace millrace::detail {

bool prepare_for_wall_time(pool_core& pool, const task_record& record) {
  pool.home().settle();
  try {
    const record_extras* extras = record.extras_if_any();
    if (extras != nullptr && (extras->options.max_wait || extras->options.timeout)) pool.deadlines().start();
    // Quietly, so that no user code can close the pool from that thread.
    pool.wall_waiter().start(pool.name(), pool.attributes(), [&pool] {
      const wall_time next = pool.update_quietly([](scheduler& state) { return state.check_wall_clock(); });
      return pool.clock().real_wall_time_of(next);
    });
    return true;
  } catch (const std::system_error&) {
    return false;
  }
}

std::optional<wall_time> ask_trigger(const trigger& next_time, wall_time after) {
  const std::optional<wall_time> next = next_time(after);
  // The series would run again at once, for ever.
  if (next && *next <= after) {
    throw std::invalid_argument("millrace: a trigger must return a time later than the one it is given");
  }
  return next;
}

}  // namespace millrace::detail
