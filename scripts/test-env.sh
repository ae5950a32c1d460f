#!/usr/bin/env bash
# Prints the path of the tests' virtual environment, after bringing it up to date.
# It is several gigabytes, so it lives in the user's cache and serves every checkout.
set -euo pipefail

scripts=$(dirname "$0")
exec "$scripts/venv.sh" "${CONVRIG_TEST_VENV:-${XDG_CACHE_HOME:-$HOME/.cache}/convrig/test-venv}" \
  "$scripts"/../tests/requirements*.txt
