# Everything but the OS layer. The interleaving tests compile the same list against a controlled scheduler.
set(core_sources
  io/reactor.cpp
  metrics/histogram.cpp
  metrics/hooks.cpp
  queues/adapted_queue.cpp
  queues/block_store.cpp
  queues/fair_queue.cpp
  queues/fifo_queue.cpp
  queues/handler_queues.cpp
  queues/priority_queue.cpp
  queues/stealing_queue.cpp
  runtime/awaited.cpp
  runtime/backpressure.cpp
  runtime/batch.cpp
  runtime/blocking.cpp
  runtime/blocking_call.cpp
  runtime/calendar.cpp
  runtime/completion_visit.cpp
  runtime/completions.cpp
  runtime/configuration.cpp
  runtime/coroutines.cpp
  runtime/departure.cpp
  runtime/execution.cpp
  runtime/exit_watch.cpp
  runtime/fallbacks.cpp
  runtime/group_base.cpp
  runtime/handlers.cpp
  runtime/idling.cpp
  runtime/io.cpp
  runtime/io_start.cpp
  runtime/job_finder.cpp
  runtime/last_work.cpp
  runtime/native_threads.cpp
  runtime/outstanding_work.cpp
  runtime/permit.cpp
  runtime/pool.cpp
  runtime/pool_base.cpp
  runtime/pool_core.cpp
  runtime/pool_list.cpp
  runtime/preparation.cpp
  runtime/presets.cpp
  runtime/quiescence.cpp
  runtime/rejection.cpp
  runtime/releasing.cpp
  runtime/residence.cpp
  runtime/scheduling.cpp
  runtime/series.cpp
  runtime/shutdown.cpp
  runtime/sizer.cpp
  runtime/snapshots.cpp
  runtime/spares.cpp
  runtime/spawning.cpp
  runtime/statistics.cpp
  runtime/strand_bound.cpp
  runtime/strand_coroutine.cpp
  runtime/strand_state.cpp
  runtime/submission.cpp
  runtime/termination.cpp
  runtime/turns.cpp
  runtime/watchdog.cpp
  runtime/worker_loop.cpp
  runtime/worker_thread.cpp
  scheduler/admitting.cpp
  scheduler/awaiting.cpp
  scheduler/closing.cpp
  scheduler/growing.cpp
  scheduler/guarded_scheduler.cpp
  scheduler/held_tasks.cpp
  scheduler/holding.cpp
  scheduler/idling.cpp
  scheduler/polling.cpp
  scheduler/resting.cpp
  scheduler/scheduler.cpp
  scheduler/sizing.cpp
  scheduler/spares.cpp
  scheduler/timing.cpp
  scheduler/unwinding.cpp
  scheduler/wall_timing.cpp
  scheduler/worker_set.cpp
  sync/spin_lock.cpp
  sync/visitors.cpp
  tasks/blocking_scope.cpp
  tasks/completion_thread.cpp
  tasks/group_state.cpp
  tasks/local_store.cpp
  tasks/nesting.cpp
  tasks/outcomes.cpp
  tasks/record_watching.cpp
  tasks/recycler.cpp
  tasks/running.cpp
  tasks/stop_link.cpp
  tasks/task.cpp
  tasks/task_locals.cpp
  tasks/task_record.cpp
  tasks/this_task.cpp
  tasks/uncaught.cpp
  text/escaping.cpp
  text/wording.cpp
  time/deadline_set.cpp
  time/deadline_thread.cpp
  time/delay_queue.cpp
  time/pool_clock.cpp
  time/wall_thread.cpp
  wait/batch_wait.cpp
  wait/baton.cpp
  wait/deadlock_errors.cpp
  wait/group_wait.cpp
  wait/registry.cpp
  wait/review.cpp
  wait/sleeping.cpp
  wait/task_wait.cpp
  wait/wait_graph.cpp
  wait/wait_survey.cpp
  wait/waiting.cpp)
list(TRANSFORM core_sources PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/)

add_library(millrace ${core_sources} os/common.cpp os/process.cpp)
add_library(millrace::millrace ALIAS millrace)
if(CMAKE_SYSTEM_NAME STREQUAL "Linux" AND NOT MILLRACE_PORTABLE_OS)
  target_sources(millrace PRIVATE os/cgroup.cpp os/cgroup_mounts.cpp os/linux_load.cpp os/linux_system.cpp
                 os/linux_threads.cpp)
elseif(WIN32 AND NOT MILLRACE_PORTABLE_OS)
  target_sources(millrace PRIVATE os/portable.cpp os/windows_threads.cpp)
  # The macros of <windows.h> must not reach the other sources.
  set_source_files_properties(os/windows_threads.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON
                              COMPILE_DEFINITIONS NOMINMAX)
else()
  target_sources(millrace PRIVATE os/portable.cpp os/portable_threads.cpp)
endif()
if(WIN32)
  target_sources(millrace PRIVATE os/windows_thread_exit.cpp)
  # For the Asio code in the headers.
  target_link_libraries(millrace INTERFACE ws2_32 mswsock)
endif()

target_compile_features(millrace PUBLIC cxx_std_20)
millrace_library(millrace ${PROJECT_SOURCE_DIR}/include)
target_include_directories(millrace PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
millrace_link_boost(millrace PUBLIC asio system)  # Asio brings SmartPtr.
target_link_libraries(millrace PUBLIC Threads::Threads)

# The files are many and small, and share their headers: together they compile in a fraction of the time, and
# the fast paths inline across them.
set_target_properties(millrace PROPERTIES
  UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0 MILLRACE_CORE_SOURCES "${core_sources}")
target_compile_options(millrace PRIVATE $<$<NOT:$<PLATFORM_ID:Windows,Darwin>>:-fno-semantic-interposition>)
