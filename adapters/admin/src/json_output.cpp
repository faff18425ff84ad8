#include "json_output.hpp"

#include <millrace/admin.hpp>
#include <millrace/detail/stats_fields.hpp>
#include <millrace/detail/utf8.hpp>
#include <millrace/settings.hpp>

#include <boost/json/serialize.hpp>
#include <boost/json/value.hpp>
#include <chrono>
#include <optional>
#include <source_location>
#include <utility>

namespace millrace {
namespace admin_detail {
namespace {

namespace json = boost::json;
using std::chrono::nanoseconds;

// Declared first, because they call each other.
json::value to_json(const work_snapshot& work);
json::value to_json(const worker_snapshot& worker);
json::value to_json(const periodic_snapshot& series);
json::value to_json(const tenant_stats& tenant);
json::value to_json(const wall_task_snapshot& once);
json::value to_json(const sizing_decision& decision);
json::value to_json(const limiter_stats& stats);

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

json::value to_json(const std::source_location& origin) {
  if (origin.line() == 0) return nullptr;
  return json::object{{"file", to_json(origin.file_name())},
                      {"line", origin.line()},
                      {"function", to_json(origin.function_name())}};
}

json::value to_json(const histogram& durations) {
  return json::object{{"count", durations.count()},
                      {"sum", durations.sum.count()},
                      {"buckets", json::array(durations.buckets.begin(), durations.buckets.end())}};
}

template <class T>
json::value to_json(const std::optional<T>& maybe) {
  return maybe ? to_json(*maybe) : json::value();
}

template <class T>
json::value to_json(const std::vector<T>& items) {
  json::array all;
  for (const T& item : items) all.push_back(to_json(item));
  return all;
}

/// What PATCH takes.
json::object settings_of(const pool_config& config) {
  return {{"core_threads", config.core_threads},
          {"max_threads", config.max_threads},
          {"keep_alive", to_json(config.keep_alive)},
          {"allow_core_timeout", config.allow_core_timeout},
          {"queue_capacity",
           config.queue_capacity == unbounded ? to_json(unbounded_word) : json::value(config.queue_capacity)},
          {"on_full", to_json(to_string(config.on_full.kind()))},
          {"wait_timeout", to_json(config.on_full.timeout())},
          {"grow", to_json(to_string(config.grow))}};
}

json::object config_of(const pool_config& config) {
  json::object out;
  out["name"] = to_json(config.name);
  for (const auto& setting : settings_of(config)) out[setting.key()] = setting.value();
  out["max_waiters"] = config.max_waiters;
  out["max_coroutines"] = config.max_coroutines;
  out["timing"] = config.timing;
  return out;
}

void add_stats(json::object& out, const pool_stats& stats) {
  out["state"] = to_json(to_string(stats.state));
  for (const auto& field : detail::gauge_fields) out[field.name] = stats.*field.member;
  for (const auto& field : detail::counter_fields) out[field.name] = stats.*field.member;
}

json::value to_json(const pool_control& pool, instances& known) {
  const pool_config config = pool.config();
  json::object out = config_of(config);
  out["instance"] = to_json(known.id_of(pool));
  add_stats(out, pool.stats());
  out["tenants"] = to_json(pool.tenants());
  if (config.timing) {
    const pool_timing timing = pool.timing();
    for (const auto& field : detail::histogram_fields) out[field.name] = to_json(timing.*field.member);
  }
  return out;
}

json::value to_json(const work_snapshot& work) {
  return json::object{{"name", to_json(work.name)},
                      {"origin", to_json(work.origin)},
                      {"is_handler", work.is_handler},
                      {"elapsed", to_json(work.elapsed)}};
}

json::value to_json(const worker_snapshot& worker) {
  return json::object{{"name", to_json(worker.name)},
                      {"state", to_json(to_string(worker.state))},
                      {"work", to_json(worker.work)}};
}

json::value to_json(const periodic_snapshot& series) {
  return json::object{{"name", to_json(series.name)},
                      {"origin", to_json(series.origin)},
                      {"period", to_json(series.period)},
                      {"fixed_rate", series.fixed_rate},
                      {"runs", series.runs},
                      {"due_in", to_json(series.due_in)},
                      {"by_trigger", series.by_trigger},
                      {"next_time", to_json(series.next_time)}};
}

json::value to_json(const wall_task_snapshot& once) {
  return json::object{
      {"name", to_json(once.name)}, {"origin", to_json(once.origin)}, {"next_time", to_json(once.next_time)}};
}

json::value to_json(const tenant_stats& tenant) {
  json::object out{{"name", to_json(tenant.name)}, {"weight", tenant.weight}};
  for (const auto& field : detail::tenant_gauge_fields) out[field.name] = tenant.*field.member;
  for (const auto& field : detail::tenant_counter_fields) out[field.name] = tenant.*field.member;
  out["run_time"] = tenant.run_time.count();
  return out;
}

json::value to_json(const sizing_decision& decision) {
  return json::object{{"reason", to_json(to_string(decision.reason))},
                      {"workers", decision.workers},
                      {"target", decision.target},
                      {"computing", decision.computing},
                      {"blocked", decision.blocked},
                      {"finished_per_second", decision.finished_per_second}};
}

json::value to_json(const limiter_stats& stats) {
  json::object out;
  out["name"] = to_json(stats.name);
  for (const auto& field : detail::limiter_gauge_fields) out[field.name] = stats.*field.member;
  for (const auto& field : detail::limiter_counter_fields) out[field.name] = stats.*field.member;
  return out;
}

response answer(const json::value& body, status code = status::ok, header_fields fields = {}) {
  return {code, "application/json", json::serialize(body) + '\n', std::move(fields)};
}

}  // namespace

response json_response(const pool_control& pool, instances& known) { return answer(to_json(pool, known)); }

response json_response(const std::vector<pool_control>& pools, instances& known) {
  json::array all;
  for (const pool_control& pool : pools) all.push_back(to_json(pool, known));
  return answer(std::move(all));
}

response json_response(const pool_dump& dump) {
  json::object out;
  out["name"] = to_json(dump.name);
  add_stats(out, dump.stats);
  out["workers"] = to_json(dump.workers);
  out["oldest_task"] = to_json(dump.oldest_task);
  out["oldest_handler"] = to_json(dump.oldest_handler);
  out["periodic_tasks"] = to_json(dump.periodic_tasks);
  out["tenants"] = to_json(dump.tenants);
  out["wall_tasks"] = to_json(dump.wall_tasks);
  out["sizing"] = to_json(dump.sizing);
  return answer(std::move(out));
}

response json_response(const std::vector<limiter_stats>& limiters) { return answer(to_json(limiters)); }

response json_response(const refusal& refused) {
  json::object out;
  out["error"] = to_json(refused.what());
  return answer(std::move(out), refused.code, refused.fields);
}

std::string json_string(std::string_view text) { return json::serialize(to_json(text)); }

}  // namespace admin_detail

std::string settings_json(const pool_config& config) {
  return boost::json::serialize(admin_detail::settings_of(config)) + '\n';
}

std::string to_string(const admin_change& change) {
  using boost::json::serialize;
  const auto before = admin_detail::config_of(change.before);
  std::string changes;
  for (const auto& setting : admin_detail::config_of(change.after)) {
    const auto& old_value = before.at(setting.key());
    if (old_value == setting.value()) continue;
    changes += (changes.empty() ? "" : ", ") + std::string(setting.key()) + ' ' + serialize(old_value) +
               " -> " + serialize(setting.value());
  }
  return "pool " + admin_detail::json_string(change.after.name) + " reconfigured by " + change.client + ": " +
         (changes.empty() ? "no change" : changes);
}

}  // namespace millrace
