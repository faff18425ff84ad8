#!/usr/bin/env bash
# Usage: qemu-aarch64.sh PROGRAM [ARGUMENT...]
# A death test starts its argv[0] again, which the kernel could not run. So argv[0] is this script.
set -euo pipefail

if [[ -z ${MILLRACE_EMULATED_PROGRAM:-} ]]; then
  export MILLRACE_EMULATED_PROGRAM=$1
  shift
fi
exec qemu-aarch64 -L /usr/aarch64-linux-gnu -0 "$0" "$MILLRACE_EMULATED_PROGRAM" "$@"
