#include "json_output.hpp"

#include <millrace/admin.hpp>
#include <millrace/detail/stats_fields.hpp>
#include <millrace/detail/utf8.hpp>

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
json::value to_json(const pool_control& pool);

json::value to_json(std::string_view text) { return json::string(detail::valid_utf8(text)); }

json::value to_json(nanoseconds length) {
  if (length == nanoseconds::max()) return to_json(never_word);
  const auto whole = std::chrono::duration_cast<std::chrono::seconds>(length);
  if (whole == length) return whole.count();  // As a double, 60 would be written 6E1.
  return std::chrono::duration<double>(length).count();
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

json::object settings_of(const pool_config& config) {
  return {{"name", to_json(config.name)},
          {"core_threads", config.core_threads},
          {"max_threads", config.max_threads},
          {"keep_alive", to_json(config.keep_alive)},
          {"allow_core_timeout", config.allow_core_timeout},
          {"queue_capacity",
           config.queue_capacity == unbounded ? to_json(unbounded_word) : json::value(config.queue_capacity)},
          {"on_full", to_json(to_string(config.on_full.kind()))},
          {"wait_timeout", to_json(config.on_full.timeout())},
          {"grow", to_json(to_string(config.grow))},
          {"max_waiters", config.max_waiters},
          {"max_coroutines", config.max_coroutines},
          {"timing", config.timing}};
}

void add_stats(json::object& out, const pool_stats& stats) {
  out["state"] = to_json(to_string(stats.state));
  for (const auto& field : detail::gauge_fields) out[field.name] = stats.*field.member;
  for (const auto& field : detail::counter_fields) out[field.name] = stats.*field.member;
}

json::value to_json(const pool_control& pool) {
  const pool_config config = pool.config();
  json::object out = settings_of(config);
  add_stats(out, pool.stats());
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
                      {"due_in", to_json(series.due_in)}};
}

response answer(const json::value& body, status code = status::ok, header_fields fields = {}) {
  return {code, "application/json", json::serialize(body) + '\n', std::move(fields)};
}

}  // namespace

response json_response(const pool_control& pool) { return answer(to_json(pool)); }

response json_response(const std::vector<pool_control>& pools) { return answer(to_json(pools)); }

response json_response(const pool_dump& dump) {
  json::object out;
  out["name"] = to_json(dump.name);
  add_stats(out, dump.stats);
  out["workers"] = to_json(dump.workers);
  out["oldest_task"] = to_json(dump.oldest_task);
  out["oldest_handler"] = to_json(dump.oldest_handler);
  out["periodic_tasks"] = to_json(dump.periodic_tasks);
  return answer(std::move(out));
}

response json_response(const refusal& refused) {
  json::object out;
  out["error"] = to_json(refused.what());
  return answer(std::move(out), refused.code, refused.fields);
}

std::string json_string(std::string_view text) { return json::serialize(to_json(text)); }

}  // namespace admin_detail

std::string to_string(const admin_change& change) {
  using boost::json::serialize;
  const auto before = admin_detail::settings_of(change.before);
  std::string changes;
  for (const auto& setting : admin_detail::settings_of(change.after)) {
    const auto& old_value = before.at(setting.key());
    if (old_value == setting.value()) continue;
    changes += (changes.empty() ? "" : ", ") + std::string(setting.key()) + ' ' + serialize(old_value) +
               " -> " + serialize(setting.value());
  }
  return "pool " + admin_detail::json_string(change.after.name) + " reconfigured by " + change.client + ": " +
         (changes.empty() ? "no change" : changes);
}

}  // namespace millrace
