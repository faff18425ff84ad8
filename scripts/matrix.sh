#!/usr/bin/env bash
set -euo pipefail
# shellcheck source=scripts/common.sh
source "$(dirname "$0")/common.sh"
source scripts/stages.sh
source scripts/ports.sh

usage() {
  cat <<'END'
Usage: ./dev.sh matrix [NAME...]

  NAME     Boost  Library  C++  OS layer  Built with   Defines BOOST_ASIO_...
  gcc12    1.81   static   20   portable  ASan, UBSan  SEPARATE_COMPILATION, NO_TS_EXECUTORS
  gcc14    1.91   static   23   Linux     ASan         SEPARATE_COMPILATION
  clang16  1.81   shared   20   Linux     -O3          NO_DEPRECATED
  clang19  1.91   shared   23   Linux     TSan         NO_DEPRECATED

gcc12 and clang19 differ in every column, and test the library, the adapters and the example servers.
gcc14 tests the library and the example servers; clang16 the library, the adapters and the installed package.

These test the library with Boost 1.81, on an x86-64 machine:

  arm64    AArch64 Linux: GCC 12, under qemu-user
  x86      32-bit x86 Linux: GCC 12, with a 64-bit time_t
  windows  64-bit Windows: MinGW's GCC 12, under Wine
  musl     x86-64 Linux with musl: zig's Clang and libc++, linked statically
  macos    macOS on ARM: zig's Clang; only compiles the library and the I/O tests
  libcxx   Clang 19 with libc++, as a shared library under hidden visibility

And these test how it fits with other software:

  boost183       the suites that use Asio, with Boost 1.83
  ecosystem      Cobalt, Boost.Redis and the rest of docs/ecosystem.md: Clang 19, Boost 1.91, and a Redis server
  opentelemetry  that component, with OpenTelemetry's SDK, and as an installed package
  conan          the Conan recipe, against the system's Boost

GCC 14, Boost 1.83 and 1.91, zig, CMake 4, OpenTelemetry and Conan come from conda-forge, through micromamba,
and are kept in ~/.cache/millrace. To use environments of your own, set MILLRACE_GCC14_PREFIX (gxx_linux-64),
MILLRACE_BOOST183_PREFIX (libboost-headers), MILLRACE_BOOST191_PREFIX (libboost-devel),
MILLRACE_ZIG_PREFIX, MILLRACE_CMAKE_PREFIX, MILLRACE_OPENTELEMETRY_PREFIX (libopentelemetry-cpp) and
MILLRACE_CONAN_PREFIX.
END
}

export MILLRACE_WERROR=ON
export ASAN_OPTIONS=detect_stack_use_after_return=1:handle_sigill=1:handle_sigtrap=1 UBSAN_OPTIONS=print_stacktrace=1
export TSAN_OPTIONS=halt_on_error=1:second_deadlock_stack=1:suppressions=\"$PWD/scripts/tsan_suppressions.txt\"

# For the rows that do not build every suite.
library_suites='core;wait;time;io;asio_support;observe;process'

# Each of these adds to the CMake options or the compiler flags of the build at hand.
options=()
flags=()

with_boost191() {
  need_conda boost191 libboost-devel=1.91
  # Its compiled libraries need the libstdc++ beside them.
  options+=(-DBoost_ROOT="$prefix" -DCMAKE_{EXE,SHARED}_LINKER_FLAGS="-L$prefix/lib -Wl,-rpath,$prefix/lib")
}

with_boost191_headers_alone() {
  need_conda boost191 libboost-devel=1.91
  options+=(-DBoost_NO_BOOST_CMAKE=ON -DBoost_INCLUDE_DIR="$prefix/include")
}

with_gcc14() {
  local machine
  machine=$(uname -m)
  need_conda gcc14 "gxx_linux-${machine/x86_/}=14"
  options+=(-DCMAKE_CXX_COMPILER="$prefix/bin/$machine-conda-linux-gnu-g++"
    -DCMAKE_LIBRARY_ARCHITECTURE="$machine-linux-gnu")
  # Left alone, conda-forge's compiler would not see the system's libraries.
  flags+=(--sysroot=/ -idirafter "/usr/include/$machine-linux-gnu" -B "/usr/lib/$machine-linux-gnu"
    "-Wl,-rpath-link,/usr/lib/$machine-linux-gnu")
}

with_sanitizers() {
  options+=(-DMILLRACE_SANITIZE="$1")
  flags+=(-g1) # Just enough for line numbers in a report.
  # Sanitized tests mostly compute, and sharing a processor would bring the long ones near their time limit.
  CTEST_PARALLEL_LEVEL=${CTEST_PARALLEL_LEVEL:-$((CMAKE_BUILD_PARALLEL_LEVEL + 1))}
}

# For the rows that CI runs after a plain build: these tests only compile or read the sources.
without_static_tests() {
  skipped_labels+='|static'
}

with_separate_asio() {
  options+=(-DCMAKE_PROJECT_millrace_INCLUDE="$PWD/cmake/separate_asio.cmake" -DMILLRACE_INSTALL=OFF)
}

# configure_row NAME OPTION...
configure_row() {
  configure_all_tests "build-matrix/$1" "${options[@]}" -DCMAKE_CXX_FLAGS="${flags[*]}" "${@:2}"
}

# test_build NAME OPTION...
test_build() {
  configure_row "$@"
  build_and_test "build-matrix/$1"
}

# AddressSanitizer is here because it catches GCC 12's double free inside co_await.
matrix_gcc12() {
  need_packages "${test_packages[@]}" g++-12
  with_sanitizers address,undefined
  without_static_tests
  with_separate_asio
  flags+=(-DBOOST_ASIO_NO_TS_EXECUTORS)
  flags+=(--param=asan-instrumentation-with-call-threshold=0) # The same checks as calls, which compile faster.
  test_build gcc12 -DCMAKE_CXX_COMPILER=g++-12 -DCMAKE_CXX_STANDARD=20 -DMILLRACE_PORTABLE_OS=ON
}

matrix_gcc14() {
  need_packages "${test_packages[@]}"
  with_gcc14
  with_boost191_headers_alone
  with_sanitizers address
  with_separate_asio
  configure_row gcc14 -DCMAKE_CXX_STANDARD=23 -DMILLRACE_BUILD_{PROMETHEUS,ADMIN}=OFF \
    -DMILLRACE_TEST_SUITES="$library_suites;servers"
  # ASan's fake stack grows slower with each throw on a thread, and this test has 150,000 on one.
  local many_throws=HedgedInvokeAny.GetsThroughManyFailures
  build_and_test build-matrix/gcc14 --exclude-regex "$many_throws"
  ASAN_OPTIONS=detect_stack_use_after_return=0 run_tests build-matrix/gcc14 --tests-regex "$many_throws"
}

matrix_clang16() {
  need_packages "${test_packages[@]}" "${package_test_packages[@]}" clang-16
  need_current_cmake
  flags+=(-DBOOST_ASIO_NO_DEPRECATED)
  test_build clang16 -DCMAKE_CXX_COMPILER=clang++-16 -DCMAKE_CXX_STANDARD=20 -DBUILD_SHARED_LIBS=ON \
    -DCMAKE_BUILD_TYPE=Release -DMILLRACE_BUILD_EXAMPLES=OFF \
    -DMILLRACE_TEST_SUITES="$library_suites;adapters;beast;stacktrace;package"
  MILLRACE_SLOW_TESTS=1 run_tests build-matrix/clang16 --label-regex '^package$'
}

matrix_clang19() {
  need_packages "${test_packages[@]}" clang-19 libclang-rt-19-dev llvm-19
  with_boost191
  with_sanitizers thread
  without_static_tests
  flags+=(-DBOOST_ASIO_NO_DEPRECATED)
  test_build clang19 -DCMAKE_CXX_COMPILER=clang++-19 -DCMAKE_CXX_STANDARD=23 -DBUILD_SHARED_LIBS=ON \
    -DMILLRACE_BUILD_STACKTRACE=ON
}

# The Boost of Debian 13 and Ubuntu 24.04.
matrix_boost183() {
  need_packages "${library_packages[@]}" "${gtest_packages[@]}"
  need_conda boost183 libboost-headers=1.83
  configure_tests build-matrix/boost183 -DBoost_NO_BOOST_CMAKE=ON -DBoost_INCLUDE_DIR="$prefix/include" \
    -DMILLRACE_BUILD_{EXAMPLES,LOCKFREE,PROMETHEUS,ADMIN,CRON}=OFF \
    -DMILLRACE_TEST_SUITES='locals;wait;limits;groups;time;io;asio_support'
  build_and_test build-matrix/boost183
}

matrix_ecosystem() {
  need_packages "${library_packages[@]}" "${gtest_packages[@]}" clang-19 libssl-dev python3 redis-server
  with_boost191
  configure_tests build-matrix/ecosystem "${options[@]}" -DCMAKE_CXX_COMPILER=clang++-19 \
    -DMILLRACE_BUILD_{EXAMPLES,LOCKFREE,PROMETHEUS,ADMIN,CRON}=OFF -DMILLRACE_TEST_SUITES=ecosystem
  build_and_test build-matrix/ecosystem
}

matrix_opentelemetry() {
  need_packages "${library_packages[@]}" "${gtest_packages[@]}" python3
  need_conda opentelemetry libopentelemetry-cpp=1.27
  # The SDK's libraries need the libstdc++ beside them.
  configure_tests build-matrix/opentelemetry -DCMAKE_PREFIX_PATH="$prefix" \
    -DCMAKE_EXE_LINKER_FLAGS="-L$prefix/lib -Wl,-rpath,$prefix/lib" \
    -DMILLRACE_BUILD_{EXAMPLES,LOCKFREE,BEAST,PROMETHEUS,ADMIN,CRON,STACKTRACE}=OFF \
    -DMILLRACE_BUILD_OPENTELEMETRY=ON -DMILLRACE_TEST_SUITES='opentelemetry;package'
  build_and_test build-matrix/opentelemetry
  run_tests build-matrix/opentelemetry --tests-regex '^package.opentelemetry$'
}

# A Conan home of its own, with no remote.
matrix_conan() {
  need_packages "${library_packages[@]}"
  need_conda conan conan=2
  export CONAN_HOME=$PWD/build-matrix/conan
  rm -rf "$CONAN_HOME"
  "$prefix/bin/conan" profile detect -vquiet
  "$prefix/bin/conan" create . --no-remote -s compiler.cppstd=20 -o 'millrace/*:system_boost=True' \
    -c tools.cmake.cmake_layout:test_folder="$CONAN_HOME/test" \
    -c tools.cmake.cmaketoolchain:generator=Ninja -c tools.build:jobs="$CMAKE_BUILD_PARALLEL_LEVEL"
}

case ${1:-} in
  -h | --help) usage ;;
  '') run_stages matrix_ gcc12 gcc14 clang16 clang19 arm64 x86 windows musl macos libcxx boost183 ecosystem \
    opentelemetry conan ;;
  *) run_stages matrix_ "$@" ;;
esac
