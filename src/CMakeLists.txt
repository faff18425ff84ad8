# Everything but the OS layer. The interleaving tests compile the same list against a controlled scheduler.
set(core_sources
  admission/departure.cpp
  admission/handlers.cpp
  admission/placement.cpp
  admission/preparation.cpp
  admission/rejection.cpp
  admission/strand_bound.cpp
  admission/submission.cpp
  admission/waiting_room.cpp
  configuration.cpp
  insight/hooks.cpp
  insight/snapshots.cpp
  insight/statistics.cpp
  insight/text.cpp
  insight/watchdog.cpp
  insight/wording.cpp
  lanes/adapted_lane.cpp
  lanes/block_store.cpp
  lanes/fifo_lane.cpp
  lanes/priority_queue.cpp
  lanes/stealing_lane.cpp
  pool_base.cpp
  pool_core.cpp
  pool_lock.cpp
  presets.cpp
  quiescence.cpp
  shutdown.cpp
  spin_lock.cpp
  tasks/errors.cpp
  tasks/recycler.cpp
  tasks/task.cpp
  tasks/task_record.cpp
  tasks/this_task.cpp
  tasks/waiting.cpp
  termination.cpp
  time/alarm_clock.cpp
  time/clock.cpp
  time/delay_queue.cpp
  time/periodic.cpp
  time/scheduling.cpp
  time/timers.cpp
  workers/coroutines.cpp
  workers/execution.cpp
  workers/idling.cpp
  workers/roster.cpp
  workers/staffing.cpp
  workers/threads.cpp
  workers/worker_loop.cpp)
list(TRANSFORM core_sources PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/)

add_library(millrace ${core_sources} os/common.cpp)
add_library(millrace::millrace ALIAS millrace)
if(CMAKE_SYSTEM_NAME STREQUAL "Linux" AND NOT MILLRACE_PORTABLE_OS)
  target_sources(millrace PRIVATE os/cgroup.cpp os/linux_system.cpp os/linux_threads.cpp)
else()
  target_sources(millrace PRIVATE os/portable.cpp)
endif()

target_compile_features(millrace PUBLIC cxx_std_20)
target_include_directories(millrace
  PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:include>
  PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(millrace PUBLIC Boost::headers Threads::Threads)
millrace_own_target(millrace)

# The files are many and small, and share their headers: together they compile in a fraction of the time, and
# the fast paths inline across them.
set_target_properties(millrace PROPERTIES
  UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0 POSITION_INDEPENDENT_CODE ON MILLRACE_CORE_SOURCES "${core_sources}")
target_compile_options(millrace PRIVATE -fno-semantic-interposition)
