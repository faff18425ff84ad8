#!/usr/bin/env bash
set -euo pipefail
source "$(dirname "$0")/scripts/common.sh"

usage() {
  cat <<'END'
Usage: ./dev.sh COMMAND [ARGUMENT...]

  run      Show the example server growing, refusing and shrinking under a burst of requests.
  test     Build and run the tests. Arguments go to ctest, such as -R shutdown.
  serve    Keep the example server running on port 8080, with its live page on 8081. Arguments go to it.
  bench    Measure Millrace beside its peers. Arguments go to bench/run.py.
  soak     Run 10^8 numbered tasks through every queue and policy, and then mixed rounds. Arguments go to the soak program.
  matrix   Build and test with each supported toolchain, or with those named; see matrix --help.

On Debian 12 each command first installs the packages it is missing. Builds go to build-*/.
END
}

# build_optimised DIR TARGETS OPTION...: configures only the parts that the options turn on.
build_optimised() {
  configure "$1" -DCMAKE_BUILD_TYPE=Release -DMILLRACE_BUILD_TESTS=OFF -DMILLRACE_BUILD_EXAMPLES=OFF \
    -DMILLRACE_BUILD_PROMETHEUS=OFF -DMILLRACE_BUILD_ADMIN=OFF "${@:3}"
  # shellcheck disable=SC2086
  cmake --build "$1" --target $2
}

command_run() {
  need_packages "${library_packages[@]}" "${server_packages[@]}"
  build_optimised build-run "hash_server hash_demo" -DMILLRACE_BUILD_EXAMPLES=ON
  exec build-run/examples/hash_server/hash_demo build-run/examples/hash_server/hash_server "$@"
}

command_test() {
  need_packages "${test_packages[@]}"
  configure_all_tests build-test
  build_and_test build-test "$@"
}

command_serve() {
  need_packages "${library_packages[@]}" "${server_packages[@]}" "${adapter_packages[@]}"
  build_optimised build-serve hash_server -DMILLRACE_BUILD_EXAMPLES=ON \
    -DMILLRACE_BUILD_PROMETHEUS=ON -DMILLRACE_BUILD_ADMIN=ON
  # The server refuses an option that is given twice.
  [[ " $* " == *" --admin-port"[\ =]* ]] || set -- --admin-port 8081 "$@"
  [[ " $* " == *" --port"[\ =]* ]] || set -- --port 8080 "$@"
  exec build-serve/examples/hash_server/hash_server "$@"
}

command_bench() {
  need_packages "${library_packages[@]}" "${bench_packages[@]}" "${plot_packages[@]}"
  # Without Taskflow, the results name it as missing.
  if [[ ${MILLRACE_TASKFLOW_PREFIX:-} ]] || command -v micromamba >/dev/null; then need_taskflow; fi
  build_optimised build-bench benchmarks -DMILLRACE_BUILD_BENCHMARKS=ON
  # Debian's own Python is the one that sees python3-matplotlib.
  exec /usr/bin/python3 bench/run.py --build-dir build-bench "$@"
}

command_soak() {
  need_packages "${library_packages[@]}" "${gtest_packages[@]}" libcli11-dev python3
  build_optimised build-soak soak -DMILLRACE_BUILD_TESTS=ON -DMILLRACE_TEST_SUITES=stress
  exec build-soak/tests/stress/soak "$@"
}

case ${1:-help} in
  run | test | serve | bench | soak) "command_$1" "${@:2}" ;;
  matrix) exec scripts/matrix.sh "${@:2}" ;;
  help | -h | --help) usage ;;
  *)
    usage >&2
    fail "unknown command: $1"
    ;;
esac
