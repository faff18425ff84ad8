# One program for each contestant, so that none shares a heap or a thread with another. run.py compares them.

if(MILLRACE_SANITIZE)
  message(FATAL_ERROR "The benchmarks replace malloc, so they cannot be built with MILLRACE_SANITIZE")
endif()

find_package(CLI11 CONFIG REQUIRED)
find_package(TBB CONFIG QUIET)
find_package(Taskflow CONFIG QUIET)
find_package(Java 17 QUIET COMPONENTS Development)

add_library(bench_harness OBJECT harness/allocations.cpp harness/ledger.cpp harness/main.cpp harness/meter.cpp)
target_compile_features(bench_harness PUBLIC cxx_std_20)
target_include_directories(bench_harness PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(bench_harness PUBLIC Threads::Threads PRIVATE CLI11::CLI11)
millrace_own_target(bench_harness)

add_custom_target(benchmarks)

# What run.py needs to know of this build.
set(manifest "[build]\ntype = $<CONFIG>\ncompiler = ${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION}\n")
string(APPEND manifest "lockfree = $<TARGET_EXISTS:millrace::lockfree>\n")

function(add_contestant name library version)
  add_executable(bench_${name} contestants/${name}.cpp)
  target_link_libraries(bench_${name} PRIVATE bench_harness ${library})
  millrace_own_target(bench_${name})
  add_dependencies(benchmarks bench_${name})
  set(manifest "${manifest}[${name}]\nversion = ${version}\nprogram = $<TARGET_FILE:bench_${name}>\n" PARENT_SCOPE)
endfunction()

add_contestant(millrace millrace::millrace ${PROJECT_VERSION})
if(TARGET millrace::lockfree)
  target_link_libraries(bench_millrace PRIVATE millrace::lockfree)
  target_compile_definitions(bench_millrace PRIVATE BENCH_HAS_LOCKFREE)
endif()

foreach(name asio shared sharded)
  add_contestant(${name} Boost::headers ${Boost_VERSION})
endforeach()

add_contestant(select millrace::millrace ${Boost_VERSION})
target_compile_definitions(bench_select PRIVATE BOOST_ASIO_DISABLE_EPOLL)

add_contestant(beast millrace::beast ${Boost_VERSION})

add_executable(bench_sizing sizing/main.cpp)
target_link_libraries(bench_sizing PRIVATE millrace::millrace CLI11::CLI11)
millrace_own_target(bench_sizing)
add_dependencies(benchmarks bench_sizing)
string(APPEND manifest "[sizing]\nprogram = $<TARGET_FILE:bench_sizing>\n")

add_executable(bench_dump dump/main.cpp)
target_link_libraries(bench_dump PRIVATE millrace::millrace CLI11::CLI11)
millrace_own_target(bench_dump)
add_dependencies(benchmarks bench_dump)

# The example server, once on each pool. What it shares with the other examples uses none.
set(examples ${PROJECT_SOURCE_DIR}/examples)
add_library(bench_serving STATIC ${examples}/serving/answer.cpp ${examples}/serving/flags.cpp
            ${examples}/serving/whole_number.cpp)
target_compile_features(bench_serving PUBLIC cxx_std_20)
target_include_directories(bench_serving PUBLIC ${examples})
target_link_libraries(bench_serving PRIVATE Boost::headers CLI11::CLI11)
millrace_own_target(bench_serving)

function(add_http_server name library)
  add_executable(bench_http_${name} ${examples}/http_server.cpp)
  target_link_libraries(bench_http_${name} PRIVATE ${library} bench_serving Threads::Threads)
  millrace_own_target(bench_http_${name})
  add_dependencies(benchmarks bench_http_${name})
  set(manifest "${manifest}${name} = $<TARGET_FILE:bench_http_${name}>\n" PARENT_SCOPE)
endfunction()

string(APPEND manifest "[http]\n")
if(TARGET http_server)
  add_dependencies(benchmarks http_server)
  string(APPEND manifest "millrace = $<TARGET_FILE:http_server>\n")
else()
  add_http_server(millrace millrace::beast)
endif()
add_http_server(asio Boost::headers)
target_include_directories(bench_http_asio PRIVATE http/on_asio)
add_http_server(without_run millrace::beast)
target_include_directories(bench_http_without_run BEFORE PRIVATE http/without_run)

if(TBB_FOUND)
  add_contestant(tbb TBB::tbb ${TBB_VERSION})
else()
  message(STATUS "Benchmarks: oneTBB is missing")
endif()

if(Taskflow_FOUND)
  add_contestant(taskflow Taskflow::Taskflow ${Taskflow_VERSION})
else()
  message(STATUS "Benchmarks: Taskflow is missing")
endif()

if(Java_FOUND)
  include(UseJava)
  set(CMAKE_JAVA_COMPILE_FLAGS -Xlint:all)
  add_jar(bench_openjdk contestants/OpenJdk.java ENTRY_POINT OpenJdk)
  add_dependencies(benchmarks bench_openjdk)
  get_target_property(jar bench_openjdk JAR_FILE)
  string(APPEND manifest "[openjdk]\nversion = ${Java_VERSION}\nprogram = ${jar}\njava = ${Java_JAVA_EXECUTABLE}\n")
else()
  message(STATUS "Benchmarks: OpenJDK is missing")
endif()

file(GENERATE OUTPUT ${CMAKE_CURRENT_BINARY_DIR}/manifest.ini CONTENT "${manifest}")
