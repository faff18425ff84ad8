# shellcheck shell=bash
# Runs named stages, each to its first failure, and sums them up. Sourced after common.sh.

# run_stages PREFIX NAME...: calls the function PREFIX<NAME> for each. Fails at the end if any did.
run_stages() {
  local prefix=$1 name began status summary=() failed=()
  shift
  for name in "$@"; do
    declare -F "$prefix$name" >/dev/null || fail "unknown name: $name; see --help"
  done
  for name in "$@"; do
    echo "=== $name"
    began=$SECONDS
    # Inside a condition, the shell would ignore `set -e` for the whole stage.
    set +e
    (
      set -e
      "$prefix$name"
    )
    status=$?
    set -e
    ((status == 0)) && status=passed || status=FAILED
    [[ $status == passed ]] || failed+=("$name")
    summary+=("$(printf '%-12s %s %5d s' "$name" "$status" $((SECONDS - began)))")
    echo "=== ${summary[-1]}"
  done
  echo
  printf '%s\n' "${summary[@]}"
  printf '%-19s %5d s\n' total "$SECONDS"
  ((${#failed[@]} == 0)) || fail "failed: ${failed[*]}"
}
