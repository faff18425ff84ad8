#include "to_json.hpp"

namespace millrace::admin_detail {

json::value to_json(const std::source_location& origin) {
  if (origin.line() == 0) return nullptr;
  return json::object{{"file", to_json(origin.file_name())},
                      {"line", origin.line()},
                      {"function", to_json(origin.function_name())}};
}

json::value to_json(const work_snapshot& work) {
  return json::object{{"name", to_json(work.name)},
                      {"origin", to_json(work.origin)},
                      {"is_handler", work.is_handler},
                      {"elapsed", to_json(work.elapsed)},
                      {"id", work.id},
                      {"parent_id", work.parent_id},
                      {"key", to_json(work.key)},
                      {"tenant", to_json(work.tenant)}};
}

json::value to_json(const wait_link& link) {
  return json::object{{"reason", to_json(to_string(link.reason))},
                      {"limit", to_json(link.limit)},
                      {"task", to_json(link.task)},
                      {"pool", to_json(link.pool)}};
}

json::value to_json(const deadlock_snapshot& deadlock) {
  return json::object{{"first", to_json(deadlock.first)}, {"waits_for", to_json(deadlock.waits_for)}};
}

json::value to_json(const coroutine_group& group) {
  return json::object{{"count", group.count},
                      {"oldest", to_json(group.oldest)},
                      {"waits_for", to_json(group.waits_for)},
                      {"has_other_names", group.has_other_names}};
}

json::value to_json(const key_snapshot& key) {
  return json::object{{"key", to_json(key.key)},
                      {"held_back", key.held_back},
                      {"holder", to_json(key.holder)},
                      {"waits_for", to_json(key.waits_for)}};
}

json::value to_json(const stack_frame& frame) {
  return json::object{
      {"function", to_json(frame.function)}, {"file", to_json(frame.file)}, {"line", frame.line}};
}

json::value to_json(const worker_snapshot& worker) {
  return json::object{{"name", to_json(worker.name)},
                      {"state", to_json(to_string(worker.state))},
                      {"work", to_json(worker.work)},
                      {"waits_for", to_json(worker.waits_for)},
                      {"stack", to_json(worker.stack)}};
}

json::value to_json(const periodic_snapshot& series) {
  return json::object{{"name", to_json(series.name)},
                      {"origin", to_json(series.origin)},
                      {"period", to_json(series.period)},
                      {"fixed_rate", series.fixed_rate},
                      {"runs", series.runs},
                      {"due_in", to_json(series.due_in)},
                      {"by_trigger", series.by_trigger},
                      {"next_time", to_json(series.next_time)},
                      {"id", series.id},
                      {"failures", series.failures},
                      {"failures_in_a_row", series.failures_in_a_row},
                      {"last_error", to_json(series.last_error)},
                      {"last_success", to_json(series.last_success)},
                      {"scheduled_at", to_json(series.scheduled_at)},
                      {"ended_by_error", series.ended_by_error}};
}

json::value to_json(const wall_task_snapshot& once) {
  return json::object{
      {"name", to_json(once.name)}, {"origin", to_json(once.origin)}, {"next_time", to_json(once.next_time)}};
}

json::value to_json(const sizing_decision& decision) {
  return json::object{{"reason", to_json(to_string(decision.reason))},
                      {"workers", decision.workers},
                      {"target", decision.target},
                      {"computing", decision.computing},
                      {"blocked", decision.blocked},
                      {"finished_per_second", decision.finished_per_second}};
}

json::value to_json(const pool_dump& dump) {
  json::object out;
  out["name"] = to_json(dump.name);
  add_stats(out, dump.stats);
  out["workers"] = to_json(dump.workers);
  out["oldest_task"] = to_json(dump.oldest_task);
  out["oldest_handler"] = to_json(dump.oldest_handler);
  out["periodic_tasks"] = to_json(dump.periodic_tasks);
  out["other_periodic_tasks"] = dump.other_periodic_tasks;
  out["tenants"] = to_json(dump.tenants);
  out["wall_tasks"] = to_json(dump.wall_tasks);
  out["sizing"] = to_json(dump.sizing);
  out["suspended"] = to_json(dump.suspended);
  out["other_suspended"] = dump.other_suspended;
  out["busiest_keys"] = to_json(dump.busiest_keys);
  out["busiest_tenants"] = to_json(dump.busiest_tenants);
  out["deadlocks"] = to_json(dump.deadlocks);
  return out;
}

}  // namespace millrace::admin_detail
