# shellcheck shell=bash disable=SC2154
# The rows of the matrix for other processors, systems and standard libraries. Sourced by matrix.sh.

port_packages=("${library_packages[@]}" googletest python3)
port_programs=(millrace_{policy,core,allocation,wait,limits,limits_memory,time,observe,process}_tests
  asio_{wait,limits,groups,io}_tests)

# cross_compile_for SYSTEM PROCESSOR COMPILER
cross_compile_for() {
  options+=(-DCMAKE_SYSTEM_NAME="$1" -DCMAKE_SYSTEM_PROCESSOR="$2" -DCMAKE_CXX_COMPILER="$3"
    -DCMAKE_C_COMPILER="${3/g++/gcc}")
}

# cross_compile_with_zig NAME SYSTEM PROCESSOR TARGET
cross_compile_with_zig() {
  need_conda zig zig=0.15
  export ZIG_LOCAL_CACHE_DIR=$PWD/build-matrix/$1/zig-cache
  options+=(-DCMAKE_SYSTEM_NAME="$2" -DCMAKE_SYSTEM_PROCESSOR="$3"
    -DCMAKE_C_COMPILER="$prefix/bin/zig;cc;--target=$4" -DCMAKE_CXX_COMPILER="$prefix/bin/zig;c++;--target=$4")
  flags+=(-g0 -fno-sanitize=undefined) # zig turns both on in a build that is not optimised.
}

# configure_port NAME OPTION...: Debian's GoogleTest is compiled for this machine alone, so each row makes its own.
configure_port() {
  local dir=$PWD/build-matrix/$1
  options+=(-DCMAKE_CXX_FLAGS="${flags[*]}")
  cmake -S /usr/src/googletest -B "$dir/googletest" -G Ninja --log-level=WARNING -Wno-deprecated "${options[@]}" \
    -DCMAKE_BUILD_TYPE=None -DCMAKE_INSTALL_PREFIX="$dir/deps" -DCMAKE_INSTALL_LIBDIR=lib \
    -DCMAKE_INSTALL_MESSAGE=NEVER
  cmake --build "$dir/googletest" --target install
  # Boost alone: the rest of /usr/include belongs to this machine.
  ln -sfn /usr/include/boost "$dir/deps/include/boost"
  # With no precompiled header, a missing #include shows.
  configure_tests "$dir" "${options[@]}" -DCMAKE_DISABLE_PRECOMPILE_HEADERS=ON \
    -DGTest_DIR="$dir/deps/lib/cmake/GTest" -DBoost_INCLUDE_DIR="$dir/deps/include" \
    -DMILLRACE_BUILD_{EXAMPLES,PROMETHEUS,ADMIN,CRON,STACKTRACE,OPENTELEMETRY}=OFF \
    -DMILLRACE_TEST_SUITES='core;wait;limits;groups;time;io;observe;process' "${@:2}"
}

# build_port NAME OPTION...
build_port() {
  configure_port "$@"
  cmake --build "build-matrix/$1" --target "${port_programs[@]}" -- -k 0
}

# test_port NAME [REGEX]: the tests in port_programs, and no others. Leaves out those that match.
test_port() {
  run_tests "build-matrix/$1" --exclude-regex "_NOT_BUILT\$${2:+|$2}"
}

matrix_arm64() {
  need_packages "${port_packages[@]}" g++-aarch64-linux-gnu qemu-user
  cross_compile_for Linux aarch64 aarch64-linux-gnu-g++
  build_port arm64 -DCMAKE_CROSSCOMPILING_EMULATOR="$PWD/scripts/qemu-aarch64.sh"
  # Emulated, each test keeps a processor busy, and the one left out takes over ten minutes.
  CTEST_PARALLEL_LEVEL=$CMAKE_BUILD_PARALLEL_LEVEL test_port arm64 MillionKeys
}

matrix_x86() {
  need_packages "${port_packages[@]}" g++-i686-linux-gnu clang-19
  cross_compile_for Linux i686 i686-linux-gnu-g++
  # The kernel runs these programs itself, with the cross compiler's libraries.
  local libraries=/usr/i686-linux-gnu/lib
  options+=(-DCMAKE_EXE_LINKER_FLAGS="-Wl,--dynamic-linker=$libraries/ld-linux.so.2,--disable-new-dtags,-rpath,$libraries")
  flags+=(-D_TIME_BITS=64 -D_FILE_OFFSET_BITS=64)
  build_port x86
  test_port x86
  # The other width of time_t, and a compiler that forbids narrowing to it.
  clang++-19 --target=i686-linux-gnu -std=c++20 -fsyntax-only -Werror -Iinclude -Isrc \
    -isystem build-matrix/x86/deps/include src/base/os/linux_*.cpp
}

matrix_windows() {
  need_packages "${port_packages[@]}" g++-mingw-w64-x86-64-posix wine wine64 clang-tidy-19
  cross_compile_for Windows AMD64 x86_64-w64-mingw32-g++-posix
  options+=(-DCMAKE_EXE_LINKER_FLAGS=-static)
  flags+=("-Wa,-mbig-obj")
  # With random addresses, Wine fails to start once in a few thousand times: its heap is where it must map a page.
  build_port windows -DCMAKE_CROSSCOMPILING_EMULATOR='setarch;--addr-no-randomize;wine'

  export WINEPREFIX=$PWD/build-matrix/windows/wine WINEDEBUG=-all WINEDLLOVERRIDES='mscoree,mshtml,winedbg.exe='
  mkdir -p "$WINEPREFIX"
  # Otherwise each test would start Wine's services, and wait for them to end.
  trap 'wineserver --kill' EXIT
  wineserver --persistent
  wineboot &>"$WINEPREFIX/boot.log"
  # Wine loses the data of a read that completes while the thread that started it is exiting. So it does in a
  # program of plain Winsock.
  test_port windows CompletionArrivesAfterTheLastOneHasRetired
  git ls-files -z '*/windows_*.cpp' |
    xargs -0 python3 scripts/tidy.py --build-dir build-matrix/windows --windows --jobs "$CMAKE_BUILD_PARALLEL_LEVEL"
}

matrix_musl() {
  need_packages "${port_packages[@]}"
  cross_compile_with_zig musl Linux x86_64 x86_64-linux-musl
  options+=(-DCMAKE_EXE_LINKER_FLAGS=-static)
  build_port musl
  test_port musl
}

# Nothing here could run a program, so none is linked.
matrix_macos() {
  need_packages "${port_packages[@]}"
  cross_compile_with_zig macos Darwin arm64 aarch64-macos
  options+=(-DCMAKE_TRY_COMPILE_TARGET_TYPE=STATIC_LIBRARY)
  configure_port macos
  ninja -C build-matrix/macos -t inputs asio_io_tests | grep '\.o$' | xargs cmake --build build-matrix/macos --target
}

with_libcxx() {
  flags+=(-fexperimental-library) # Before libc++ 20, <stop_token> needs it.
  if ! on_debian_12; then
    flags+=(-stdlib=libc++)
    return
  fi
  # Debian's versions of libc++ conflict with each other.
  need_unpacked libcxx19 lib{c++,c++abi,unwind}-19-dev lib{c++1,c++abi1,unwind}-19
  local llvm=$prefix/usr/lib/llvm-19
  flags+=(-stdlib++-isystem "$llvm/include/c++/v1")
  options+=(-DCMAKE_{EXE,SHARED,MODULE}_LINKER_FLAGS="-stdlib=libc++ -L$llvm/lib -Wl,--disable-new-dtags,-rpath,$llvm/lib")
}

# Shared and hidden, since libc++ is the library that then takes one type for two.
matrix_libcxx() {
  need_packages "${port_packages[@]}" clang-19
  with_libcxx
  options+=(-DCMAKE_C_COMPILER=clang-19 -DCMAKE_CXX_COMPILER=clang++-19)
  build_port libcxx -DBUILD_SHARED_LIBS=ON -DCMAKE_CXX_VISIBILITY_PRESET=hidden -DCMAKE_VISIBILITY_INLINES_HIDDEN=ON
  test_port libcxx

  # A program and a shared object that use one pool.
  local dir=$PWD/build-matrix/libcxx
  cmake --install "$dir" --prefix "$dir/deps" >/dev/null
  cmake -S tests/package/plugin -B "$dir/plugin" -G Ninja --log-level=WARNING "${options[@]}" \
    -DCMAKE_PREFIX_PATH="$dir/deps"
  cmake --build "$dir/plugin"
  "$dir/plugin/host" --share
}
