#include "to_json.hpp"

#include "json_output.hpp"

#include <millrace/detail/stats_fields.hpp>
#include <millrace/detail/utf8.hpp>

namespace millrace::admin_detail {

using std::chrono::nanoseconds;

json::value to_json(std::string_view text) { return json::string(detail::valid_utf8(text)); }

json::value to_json(nanoseconds length) {
  if (length == nanoseconds::max()) return to_json(never_word);
  const auto whole = std::chrono::duration_cast<std::chrono::seconds>(length);
  if (whole == length) return whole.count();  // As a double, 60 would be written 6E1.
  return std::chrono::duration<double>(length).count();
}

json::value to_json(wall_time time) {
  return time == wall_time::max() ? to_json(never_word) : to_json(nanoseconds(time.time_since_epoch()));
}

json::value to_json(const histogram& durations) {
  return json::object{{"count", durations.count()},
                      {"sum", durations.sum.count()},
                      {"buckets", json::array(durations.buckets.begin(), durations.buckets.end())}};
}

json::value to_json(const tenant_stats& tenant) {
  json::object out{{"name", to_json(tenant.name)}, {"weight", tenant.weight}};
  for (const auto& field : detail::tenant_gauge_fields) out[field.name] = tenant.*field.member;
  for (const auto& field : detail::tenant_counter_fields) out[field.name] = tenant.*field.member;
  out["run_time"] = tenant.run_time.count();
  return out;
}

json::value to_json(const limiter_stats& stats) {
  json::object out;
  out["name"] = to_json(stats.name);
  for (const auto& field : detail::limiter_gauge_fields) out[field.name] = stats.*field.member;
  for (const auto& field : detail::limiter_counter_fields) out[field.name] = stats.*field.member;
  return out;
}

void add_stats(json::object& out, const pool_stats& stats) {
  out["state"] = to_json(to_string(stats.state));
  for (const auto& field : detail::gauge_fields) out[field.name] = stats.*field.member;
  for (const auto& field : detail::counter_fields) out[field.name] = stats.*field.member;
}

}  // namespace millrace::admin_detail
