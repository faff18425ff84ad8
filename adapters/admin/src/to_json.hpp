#pragma once

#include <millrace/dump.hpp>
#include <millrace/stats.hpp>

#include <boost/json/value.hpp>
#include <chrono>
#include <optional>
#include <source_location>
#include <string_view>
#include <vector>

namespace millrace::admin_detail {

namespace json = boost::json;

// In to_json.cpp. Text becomes valid UTF-8, and times become seconds.
json::value to_json(std::string_view text);
json::value to_json(std::chrono::nanoseconds length);
json::value to_json(wall_time time);
json::value to_json(const histogram& durations);
json::value to_json(const tenant_stats& tenant);
json::value to_json(const limiter_stats& stats);
void add_stats(json::object& out, const pool_stats& stats);

// In dump_to_json.cpp.
json::value to_json(const std::source_location& origin);
json::value to_json(const work_snapshot& work);
json::value to_json(const wait_link& link);
json::value to_json(const deadlock_snapshot& deadlock);
json::value to_json(const coroutine_group& group);
json::value to_json(const key_snapshot& key);
json::value to_json(const stack_frame& frame);
json::value to_json(const worker_snapshot& worker);
json::value to_json(const periodic_snapshot& series);
json::value to_json(const wall_task_snapshot& once);
json::value to_json(const sizing_decision& decision);
json::value to_json(const pool_dump& dump);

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

}  // namespace millrace::admin_detail
