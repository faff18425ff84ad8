# Everything but the OS layer. The interleaving tests compile the same list against a controlled scheduler.
set(core_sources
  api/assembly.cpp
  api/configuration.cpp
  api/last_work.cpp
  api/pool_base.cpp
  api/presets.cpp
  api/task_options.cpp
  asio_support/async_batch.cpp
  asio_support/blocking_call.cpp
  asio_support/completion_guard.cpp
  asio_support/completion_thread.cpp
  asio_support/completions.cpp
  asio_support/coroutine_bound.cpp
  asio_support/coroutine_run.cpp
  asio_support/coroutine_tasks.cpp
  asio_support/outside_task.cpp
  asio_support/strand_bound.cpp
  asio_support/strand_coroutine.cpp
  asio_support/strand_state.cpp
  asio_support/tracked_work.cpp
  base/escaping.cpp
  base/pool_clock.cpp
  base/process_guard.cpp
  base/recycler.cpp
  base/spin_lock.cpp
  base/use_slots.cpp
  base/wording.cpp
  core/gates/held_tasks.cpp
  core/gates/permit_set.cpp
  core/gates/refused_producers.cpp
  core/gates/victims.cpp
  core/pool/admission.cpp
  core/pool/backpressure.cpp
  core/pool/dropping.cpp
  core/pool/execution.cpp
  core/pool/handlers.cpp
  core/pool/idle_loop.cpp
  core/pool/job_finder.cpp
  core/pool/native_threads.cpp
  core/pool/permits.cpp
  core/pool/pool_core.cpp
  core/pool/preparing.cpp
  core/pool/rejection.cpp
  core/pool/reservation.cpp
  core/pool/shutdown.cpp
  core/pool/spawning.cpp
  core/pool/submission.cpp
  core/pool/termination.cpp
  core/pool/worker_loop.cpp
  core/pool/worker_thread.cpp
  core/queues/adapted_queue.cpp
  core/queues/block_store.cpp
  core/queues/fifo_queue.cpp
  core/queues/handler_queues.cpp
  core/queues/priority_queue.cpp
  core/queues/stealing_queue.cpp
  core/scheduler/admitting.cpp
  core/scheduler/closing.cpp
  core/scheduler/growing.cpp
  core/scheduler/guarded_scheduler.cpp
  core/scheduler/idling.cpp
  core/scheduler/polling.cpp
  core/scheduler/scheduler.cpp
  core/scheduler/timing.cpp
  core/scheduler/waiting_producers.cpp
  core/scheduler/worker_set.cpp
  core/task/nesting.cpp
  core/task/outcomes.cpp
  core/task/pool_reports.cpp
  core/task/record_watching.cpp
  core/task/running.cpp
  core/task/stop_link.cpp
  core/task/task.cpp
  core/task/task_record.cpp
  core/task/this_task.cpp
  core/task/uncaught.cpp
  core/timers/timer_heap.cpp
  core/timers/timer_thread.cpp
  groups/group_base.cpp
  groups/group_drain.cpp
  groups/group_state.cpp
  groups/group_submission.cpp
  groups/group_wait.cpp
  groups/membership.cpp
  groups/request_inheritance.cpp
  io/busy_polling.cpp
  io/fallback_state.cpp
  io/fallbacks.cpp
  io/io_start.cpp
  io/pool_io.cpp
  io/reactor.cpp
  limits/fair_queue.cpp
  limits/key_gate.cpp
  limits/limiter.cpp
  limits/limiter_state.cpp
  limits/noisy_tenants.cpp
  limits/tenant_gate.cpp
  limits/tenant_order.cpp
  limits/waiter_home.cpp
  locals/inheritance.cpp
  locals/local_store.cpp
  locals/scope_place.cpp
  locals/task_locals.cpp
  observe/backlog_watch.cpp
  observe/coroutine_census.cpp
  observe/coroutine_watch.cpp
  observe/dump.cpp
  observe/enum_names.cpp
  observe/histogram.cpp
  observe/snapshots.cpp
  observe/statistics.cpp
  observe/threads.cpp
  observe/timetable.cpp
  observe/wait_tracer.cpp
  observe/watchdog.cpp
  observe/wording.cpp
  process/exit_watch.cpp
  process/pool_list.cpp
  sizing/blocking.cpp
  sizing/sizer.cpp
  time/deadlines.cpp
  time/delay_queue.cpp
  time/periodic_failures.cpp
  time/periodic_task.cpp
  time/scheduled_tasks.cpp
  time/scheduling.cpp
  time/setback_watch.cpp
  time/wall_thread.cpp
  wait/batch_wait.cpp
  wait/deadlock_errors.cpp
  wait/needed_tasks.cpp
  wait/periodic_wait.cpp
  wait/producer_wait.cpp
  wait/quiescence.cpp
  wait/registry.cpp
  wait/review.cpp
  wait/sleeping.cpp
  wait/spare_loop.cpp
  wait/spare_threads.cpp
  wait/task_needs.cpp
  wait/task_wait.cpp
  wait/wait_graph.cpp
  wait/wait_survey.cpp
  wait/waiting.cpp)
list(TRANSFORM core_sources PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/)

add_library(millrace ${core_sources} base/os/common.cpp base/os/process.cpp)
add_library(millrace::millrace ALIAS millrace)
if(CMAKE_SYSTEM_NAME STREQUAL "Linux" AND NOT MILLRACE_PORTABLE_OS)
  target_sources(millrace PRIVATE base/os/cgroup.cpp base/os/cgroup_mounts.cpp base/os/linux_load.cpp base/os/linux_system.cpp
                 base/os/linux_threads.cpp)
elseif(WIN32 AND NOT MILLRACE_PORTABLE_OS)
  target_sources(millrace PRIVATE base/os/portable.cpp base/os/windows_threads.cpp)
  # The macros of <windows.h> must not reach the other sources.
  set_source_files_properties(base/os/windows_threads.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON
                              COMPILE_DEFINITIONS NOMINMAX)
else()
  target_sources(millrace PRIVATE base/os/portable.cpp base/os/portable_threads.cpp)
endif()
if(WIN32)
  target_sources(millrace PRIVATE base/os/windows_thread_exit.cpp)
  # For the Asio code in the headers.
  target_link_libraries(millrace INTERFACE ws2_32 mswsock)
endif()

target_compile_features(millrace PUBLIC cxx_std_20)
millrace_library(millrace ${PROJECT_SOURCE_DIR}/include)
target_include_directories(millrace PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
# Asio brings SmartPtr and, through DateTime, ContainerHash, Intrusive and Unordered.
millrace_link_boost(millrace PUBLIC asio system)
target_link_libraries(millrace PUBLIC Threads::Threads)

# The files are many and small, and share their headers: together they compile in a fraction of the time, and
# the fast paths inline across them.
set_target_properties(millrace PROPERTIES
  UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0 MILLRACE_CORE_SOURCES "${core_sources}")
target_compile_options(millrace PRIVATE $<$<NOT:$<PLATFORM_ID:Windows,Darwin>>:-fno-semantic-interposition>)
