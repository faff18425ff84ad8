#!/usr/bin/env bash
# Runs ruff, mypy and shellcheck on every script that unlinted.txt does not name.
set -euo pipefail
# shellcheck source=scripts/common.sh
source "$(dirname "$0")/common.sh"

# scripts PATTERN...
scripts() {
  git ls-files --cached --others --exclude-standard "$@" | grep --invert-match --line-regexp --fixed-strings \
    --file scripts/unlinted.txt
}

need_packages git shellcheck
need_conda ruff ruff=0.14
scripts '*.py' | xargs "$prefix/bin/ruff" check --no-cache --line-length 120
need_conda mypy mypy=1
scripts '*.py' ':!tests' | xargs "$prefix/bin/mypy" --strict --cache-dir=/dev/null --follow-imports=silent
scripts '*.sh' | xargs shellcheck --external-sources
