find_path(RELACY_INCLUDE_DIR relacy/relacy.hpp REQUIRED)

# The shipped core, on the simulated machine.
get_target_property(core_sources millrace MILLRACE_CORE_SOURCES)
add_library(millrace_simulated_core OBJECT ${core_sources})
target_compile_features(millrace_simulated_core PUBLIC cxx_std_20)
target_compile_definitions(millrace_simulated_core PUBLIC
  MILLRACE_SYNC_HEADER="interleavings/simulation/sync.hpp")
target_include_directories(millrace_simulated_core PUBLIC
  ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(millrace_simulated_core PUBLIC Boost::headers Threads::Threads)
millrace_own_target(millrace_simulated_core)

add_executable(millrace_interleavings
  adaptive.cpp
  blocking.cpp
  bounds.cpp
  cancellation.cpp
  completion_callbacks.cpp
  coroutines.cpp
  fallback.cpp
  handlers.cpp
  held_back.cpp
  io_rig.cpp
  limiter.cpp
  main.cpp
  polling.cpp
  resizing.cpp
  rig.cpp
  runner.cpp
  simulation/driver.cpp
  simulation/machine.cpp
  simulation/os.cpp
  standby.cpp
  stealing.cpp
  strand.cpp
  submission.cpp
  termination.cpp
  timers.cpp
  waits.cpp
  wall_times.cpp)
target_include_directories(millrace_interleavings SYSTEM PRIVATE ${RELACY_INCLUDE_DIR})
target_link_libraries(millrace_interleavings PRIVATE millrace_simulated_core GTest::gtest)
millrace_own_target(millrace_interleavings)

# In any build type, optimising these would take longer than it saves.
target_compile_options(millrace_simulated_core PUBLIC -O0)
set_target_properties(millrace_simulated_core millrace_interleavings PROPERTIES
  UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
set_source_files_properties(main.cpp simulation/machine.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
# Most of a run is spent in Relacy. It changes stacks with longjmp, which a fortified one takes for a fault.
set_source_files_properties(simulation/machine.cpp PROPERTIES COMPILE_OPTIONS "-O2;-U_FORTIFY_SOURCE")

gtest_discover_tests(millrace_interleavings DISCOVERY_MODE PRE_TEST TEST_PREFIX Interleavings.)

find_package(Python3 3.9 REQUIRED COMPONENTS Interpreter)
add_test(NAME Interleavings.PlantedFaultsStillApply
         COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/plant_faults.py --check)

# For plant_faults.py. The linker takes this file's definitions before the core's, which saves recompiling that.
if(MILLRACE_PLANTED_SOURCE)
  add_library(millrace_planted OBJECT ${MILLRACE_PLANTED_SOURCE})
  target_link_libraries(millrace_planted PRIVATE millrace_simulated_core)
  millrace_own_target(millrace_planted)
  target_sources(millrace_interleavings PRIVATE $<TARGET_OBJECTS:millrace_planted>)
  target_link_options(millrace_interleavings PRIVATE LINKER:--allow-multiple-definition)
endif()
