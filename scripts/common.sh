# shellcheck shell=bash
# Configuring, building and testing, for dev.sh, the matrix and CI. Sourced; moves to the top of the checkout.

cd "$(dirname "${BASH_SOURCE[0]}")/.." || exit
source scripts/packages.sh

export CMAKE_BUILD_PARALLEL_LEVEL=${CMAKE_BUILD_PARALLEL_LEVEL:-$(getconf _NPROCESSORS_ONLN)}
if command -v ccache >/dev/null; then
  # Relative paths let checkouts share the cache.
  export CMAKE_CXX_COMPILER_LAUNCHER=ccache CCACHE_BASEDIR=$PWD CCACHE_NOHASHDIR=1
fi

fail() {
  echo "${0##*/}: $*" >&2
  exit 1
}

# configure DIR OPTION...
configure() {
  cmake -S . -B "$1" -G Ninja --log-level=WARNING "${@:2}"
}

# configure_tests DIR OPTION...: without optimisation or debug information, since compiling is most of the time.
configure_tests() {
  # ccache caches nothing that uses a precompiled header.
  configure "$1" -DCMAKE_BUILD_TYPE=None -DMILLRACE_WERROR="${MILLRACE_WERROR:-OFF}" \
    -DCMAKE_DISABLE_PRECOMPILE_HEADERS="${CMAKE_CXX_COMPILER_LAUNCHER:+ON}" "${@:2}"
}

# configure_all_tests DIR OPTION...: asks for every adapter, so that a missing library cannot skip its tests.
configure_all_tests() {
  configure_tests "$1" -DMILLRACE_BUILD_{LOCKFREE,BEAST,PROMETHEUS,ADMIN,CRON}=ON -DMILLRACE_BUILD_BENCHMARKS=OFF \
    -DMILLRACE_TEST_REACTORS=OFF "${@:2}"
}

# run_tests DIR CTEST_OPTION...: two for each processor, since many tests mostly wait.
run_tests() {
  ctest --test-dir "$1" --output-on-failure --no-tests=error \
    --parallel "${CTEST_PARALLEL_LEVEL:-$((2 * CMAKE_BUILD_PARALLEL_LEVEL))}" "${@:2}"
}

# The labels of the tests that need Prometheus, Chromium or consumer projects.
skipped_labels='system|package'

# build_and_test DIR CTEST_OPTION...: all but the tests with those labels.
build_and_test() {
  cmake --build "$1"
  run_tests "$1" --label-exclude "^($skipped_labels)\$" "${@:2}"
}
