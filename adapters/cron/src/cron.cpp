// Turns a pattern's local times into instants.

#include "layout.hpp"
#include "parser.hpp"
#include "pattern.hpp"
#include "zone.hpp"

#include <millrace/cron.hpp>

#include <cctz/civil_time.h>
#include <cctz/time_zone.h>
#include <chrono>

namespace millrace {
namespace cron_detail {
namespace {

using std::chrono::local_seconds;
using std::chrono::seconds;
using std::chrono::sys_seconds;

constexpr sys_seconds last_instant = std::chrono::floor<seconds>(wall_time::max());

// A default civil_second is the start of 1970, as a default local_seconds is.
local_seconds to_local(cctz::civil_second time) {
  return local_seconds(seconds(time - cctz::civil_second()));
}
cctz::civil_second to_civil(local_seconds time) {
  return cctz::civil_second() + time.time_since_epoch().count();
}

/// Each local time counts once: at the end of a gap that skips it, and otherwise when it first comes.
sys_seconds first_fixed_time(const pattern& wanted, const cctz::time_zone& zone, sys_seconds after) {
  for (local_seconds local = to_local(zone.lookup(after).cs);;) {
    local = *first_match(wanted, local + seconds(1));
    const cctz::time_zone::civil_lookup found = zone.lookup(to_civil(local));
    const sys_seconds instant =
        found.kind == cctz::time_zone::civil_lookup::SKIPPED ? found.trans : found.pre;
    if (instant > after) return instant;
  }
}

/// The first instant at which the local time matches, looking at one offset at a time.
sys_seconds first_matching_instant(const pattern& wanted, const cctz::time_zone& zone, sys_seconds after) {
  for (sys_seconds from = after + seconds(1);;) {
    const local_seconds local = to_local(zone.lookup(from).cs);
    const local_seconds match = *first_match(wanted, local);
    cctz::time_zone::civil_transition change;
    if (!zone.next_transition(from, &change) || match < to_local(change.from)) return from + (match - local);
    from += to_local(change.from) - local;
  }
}

}  // namespace
}  // namespace cron_detail

struct cron::timetable {
  cron_detail::pattern wanted;
  cctz::time_zone zone;
};

cron::cron(std::string_view expression, std::string_view zone) {
  const cron_detail::layout fields = cron_detail::layout_of(expression);
  times_ = std::make_shared<timetable>(
      timetable{cron_detail::parse(fields, expression), cron_detail::agreed_zone(zone, fields.zone)});
}

std::optional<wall_time> cron::operator()(wall_time after) const {
  const auto whole = std::chrono::floor<std::chrono::seconds>(after);
  const auto next = times_->wanted.fixed_time
                        ? cron_detail::first_fixed_time(times_->wanted, times_->zone, whole)
                        : cron_detail::first_matching_instant(times_->wanted, times_->zone, whole);
  if (next > cron_detail::last_instant) return std::nullopt;
  return next;
}

}  // namespace millrace
