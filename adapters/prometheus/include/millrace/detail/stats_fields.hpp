#pragma once

#include <millrace/stats.hpp>

#include <array>
#include <cstddef>
#include <cstdint>

namespace millrace::detail {

/// One published figure. The metrics and the JSON are both made from these tables, so neither can lack one.
template <class Member>
struct published_field {
  Member member;
  const char* name;
  const char* metric;
  const char* help;
};

inline constexpr auto gauge_fields = std::to_array<published_field<std::size_t pool_stats::*>>({
    {&pool_stats::pool_size, "pool_size", "millrace_pool_size", "Workers that exist."},
    {&pool_stats::largest_pool_size, "largest_pool_size", "millrace_largest_pool_size",
     "The most workers that have existed at once."},
    {&pool_stats::active_threads, "active_threads", "millrace_active_threads",
     "Workers running a task or a handler."},
    {&pool_stats::queue_size, "queue_size", "millrace_queue_size", "Tasks waiting in the queue."},
    {&pool_stats::pending_handlers, "pending_handlers", "millrace_pending_handlers",
     "Handlers waiting in their queues, which have no bound."},
    {&pool_stats::scheduled, "scheduled", "millrace_scheduled_tasks",
     "Delayed and periodic tasks waiting to run."},
    {&pool_stats::waiting_producers, "waiting_producers", "millrace_waiting_producers",
     "Producers blocked or suspended until the queue has room."},
    {&pool_stats::held_back, "held_back", "millrace_held_back_tasks",
     "Tasks in the queue that wait for their turn under a key, a group or a tenant."},
    {&pool_stats::coroutines, "coroutines", "millrace_coroutines",
     "Coroutine tasks that have started and not ended."},
    {&pool_stats::outstanding_work, "outstanding_work", "millrace_outstanding_work",
     "Pending operations, coroutines and work guards, which keep a pool from terminating."},
});

inline constexpr auto counter_fields = std::to_array<published_field<std::uint64_t pool_stats::*>>({
    {&pool_stats::accepted, "accepted", "millrace_tasks_accepted_total", "Tasks admitted."},
    {&pool_stats::completed, "completed", "millrace_tasks_completed_total",
     "Tasks that ran, failed ones included."},
    {&pool_stats::failed, "failed", "millrace_tasks_failed_total", "Tasks that threw."},
    {&pool_stats::rejected, "rejected", "millrace_tasks_rejected_total",
     "Tasks not admitted, including those then run by their caller."},
    {&pool_stats::ran_in_caller, "ran_in_caller", "millrace_tasks_ran_in_caller_total",
     "Rejected tasks run by their caller."},
    {&pool_stats::evicted, "evicted", "millrace_tasks_evicted_total",
     "Tasks dropped to make room for newer ones."},
    {&pool_stats::expired, "expired", "millrace_tasks_expired_total",
     "Tasks dropped because they waited too long."},
    {&pool_stats::cancelled, "cancelled", "millrace_tasks_cancelled_total",
     "Tasks cancelled before they ran."},
    {&pool_stats::abandoned, "abandoned", "millrace_tasks_abandoned_total",
     "Tasks taken away by a shutdown."},
    {&pool_stats::handlers_completed, "handlers_completed", "millrace_handlers_completed_total",
     "Handlers that ran."},
    {&pool_stats::timed_out, "timed_out", "millrace_tasks_timed_out_total",
     "Tasks whose timeout passed, while they waited or ran."},
    {&pool_stats::strand_accepted, "strand_accepted", "millrace_strand_accepted_total",
     "Functions admitted by a bounded strand."},
});

inline constexpr auto tenant_gauge_fields = std::to_array<published_field<std::size_t tenant_stats::*>>({
    {&tenant_stats::queued, "queued", "millrace_tenant_queued_tasks", "A tenant's tasks that wait."},
    {&tenant_stats::running, "running", "millrace_tenant_running_tasks", "A tenant's tasks that run."},
});

inline constexpr auto tenant_counter_fields = std::to_array<published_field<std::uint64_t tenant_stats::*>>({
    {&tenant_stats::completed, "completed", "millrace_tenant_tasks_completed_total",
     "A tenant's tasks that ran on a worker."},
    {&tenant_stats::rejected, "rejected", "millrace_tenant_tasks_rejected_total",
     "A tenant's tasks that were not admitted."},
});

inline constexpr auto limiter_gauge_fields = std::to_array<published_field<std::size_t limiter_stats::*>>({
    {&limiter_stats::capacity, "capacity", "millrace_limiter_capacity",
     "The most that a limiter grants at once."},
    {&limiter_stats::in_use, "in_use", "millrace_limiter_in_use", "The sum of a limiter's permits."},
    {&limiter_stats::waiters, "waiters", "millrace_limiter_waiters", "Requests that wait for a permit."},
});

inline constexpr auto limiter_counter_fields =
    std::to_array<published_field<std::uint64_t limiter_stats::*>>({
        {&limiter_stats::acquired, "acquired", "millrace_limiter_acquired_total", "Permits granted."},
        {&limiter_stats::rejected, "rejected", "millrace_limiter_rejected_total",
         "Requests refused for lack of room."},
        {&limiter_stats::expired, "expired", "millrace_limiter_expired_total",
         "Requests that waited too long."},
        {&limiter_stats::cancelled, "cancelled", "millrace_limiter_cancelled_total",
         "Requests cancelled while they waited."},
    });

inline constexpr auto histogram_fields = std::to_array<published_field<histogram pool_timing::*>>({
    {&pool_timing::queue_wait, "queue_wait", "millrace_queue_wait_seconds",
     "How long tasks waited for a worker."},
    {&pool_timing::run_time, "run_time", "millrace_run_time_seconds", "How long tasks ran."},
    {&pool_timing::handler_wait, "handler_wait", "millrace_handler_wait_seconds",
     "How long handlers waited for a worker."},
    {&pool_timing::handler_run_time, "handler_run_time", "millrace_handler_run_time_seconds",
     "How long handlers ran."},
});

}  // namespace millrace::detail
