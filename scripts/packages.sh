# shellcheck shell=bash disable=SC2034
# What each job needs, and how it is installed. Sourced.

library_packages=(g++ cmake ninja-build libboost1.81-dev)
adapter_packages=(prometheus-cpp-dev libboost-json1.81-dev libcctz-dev tzdata)
server_packages=(libcli11-dev libssl-dev)
gtest_packages=(libgtest-dev libgmock-dev)
test_packages=("${library_packages[@]}" "${adapter_packages[@]}" "${server_packages[@]}" "${gtest_packages[@]}"
  libsqlite3-dev relacy-dev python3 python3-croniter)
package_test_packages=(git pkgconf)
bench_packages=(libcli11-dev libtbb-dev openjdk-17-jdk-headless wrk)
# Without python3-munkres, apt gives matplotlib a dependency that needs Boost 1.74.
plot_packages=(python3-munkres python3-matplotlib)

on_debian_12() {
  grep -qsx 'ID=debian' /etc/os-release && grep -qsx 'VERSION_ID="12"' /etc/os-release
}

as_root() {
  if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

# need_packages PACKAGE...: on Debian 12, installs those that are missing. Elsewhere, names them.
need_packages() {
  if ! on_debian_12; then
    echo "This is not Debian 12, so nothing is installed for you. You need GCC 12+ or Clang 16+, Boost 1.81+," >&2
    echo "and your system's equivalents of: $*" >&2
    return
  fi

  local package missing=()
  for package in "$@"; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed* ]] || missing+=("$package")
  done
  ((${#missing[@]})) || return 0

  ((EUID == 0)) || command -v sudo >/dev/null ||
    fail "there is no sudo here; as root, run: apt-get install --no-install-recommends ${missing[*]}"
  echo "Installing ${missing[*]}"
  as_root apt-get update -qq
  # Debian's Boost versions conflict. Removing the one that is there is the user's decision.
  as_root env DEBIAN_FRONTEND=noninteractive \
    apt-get install -qq --no-remove --no-install-recommends "${missing[@]}" ||
    fail "could not install them; to see why, or to allow removals: apt-get install ${missing[*]}"

  # The tests start servers of their own.
  for package in "${missing[@]}"; do
    [[ $package == prometheus || $package == redis-server ]] || continue
    as_root service "$package" stop
    as_root update-rc.d "$package" disable
  done
}

# need_cached NAME INSTALL SPEC...: sets $prefix to a directory in the user's cache. Unless that holds SPEC...
# already, the function INSTALL is called with SPEC... to make it anew.
need_cached() {
  prefix=${XDG_CACHE_HOME:-$HOME/.cache}/millrace/$1
  [[ $(cat "$prefix/spec" 2>/dev/null) != "${*:3}" ]] || return 0
  "${@:2}"
  echo "${*:3}" >"$prefix/spec"
}

# need_unpacked NAME PACKAGE...: sets $prefix to a directory in the user's cache that holds the files of these
# Debian packages. It is for packages that could be installed only by removing another version.
need_unpacked() {
  need_cached "$1" unpack_debian_packages "${@:2}"
}

unpack_debian_packages() {
  echo "Unpacking $* in $prefix"
  rm -rf "$prefix"
  mkdir -p "$prefix"
  as_root apt-get update -qq
  (cd "$prefix" && apt-get download -qq "$@")
  local archive
  for archive in "$prefix"/*.deb; do dpkg-deb --extract "$archive" "$prefix"; done
}

# need_conda NAME SPEC: sets $prefix to a directory in which conda-forge's SPEC is installed. That is
# $MILLRACE_<NAME>_PREFIX if the user has one, and otherwise an environment in the user's cache.
need_conda() {
  local variable=MILLRACE_${1^^}_PREFIX
  prefix=${!variable:-}
  if [[ $prefix ]]; then
    [[ -d $prefix ]] || fail "$variable is $prefix, which is not a directory"
    return
  fi
  need_cached "$1" create_conda_environment "$2"
}

# Called under need_conda, whose $variable it names.
create_conda_environment() {
  command -v micromamba >/dev/null ||
    fail "this needs $1 from conda-forge: put micromamba on PATH, or set $variable to where it is installed"
  echo "Installing $1 in $prefix"
  rm -rf "$prefix"
  micromamba create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge "$1"
}

# For the package tests: from 3.30, CMake finds Boost in another way than Debian 12's does.
need_current_cmake() {
  need_conda cmake cmake=4
  export MILLRACE_CMAKE_PREFIX=$prefix
}

# Debian 12 has no Taskflow.
need_taskflow() {
  need_conda taskflow taskflow=4
  export Taskflow_ROOT=$prefix
}
