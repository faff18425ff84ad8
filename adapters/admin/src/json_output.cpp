#include "json_output.hpp"

#include "to_json.hpp"

#include <millrace/admin.hpp>
#include <millrace/detail/stats_fields.hpp>
#include <millrace/settings.hpp>

#include <boost/json/serialize.hpp>
#include <boost/json/value.hpp>
#include <utility>

namespace millrace {
namespace admin_detail {
namespace {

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

json::value summary_of(const pool_control& pool, instances& known) {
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

response answer(const json::value& body, status code = status::ok, header_fields fields = {}) {
  return {code, "application/json", json::serialize(body) + '\n', std::move(fields)};
}

}  // namespace

response json_response(const pool_control& pool, instances& known) { return answer(summary_of(pool, known)); }

response json_response(const std::vector<pool_control>& pools, instances& known) {
  json::array all;
  for (const pool_control& pool : pools) all.push_back(summary_of(pool, known));
  return answer(std::move(all));
}

response json_response(const pool_dump& dump) { return answer(to_json(dump)); }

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
