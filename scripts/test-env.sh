#!/usr/bin/env bash
# Prints the path of the tests' virtual environment, after bringing it up to date.
# It is several gigabytes, so it lives in the user's cache and serves every checkout.
set -euo pipefail

requirements=("$(dirname "$0")"/../tests/requirements*.txt)
venv="${CONVRIG_TEST_VENV:-${XDG_CACHE_HOME:-$HOME/.cache}/convrig/test-venv}"
stamp="$venv/installed-$(cat "${requirements[@]}" | sha256sum | cut -c1-16)"

mkdir -p "$(dirname "$venv")"
if [[ ! -e $stamp ]]; then
  (
    flock 9
    [[ -x $venv/bin/pip ]] || /usr/bin/python3 -m venv "$venv"
    echo "Installing the tests' Python packages into $venv"
    "$venv/bin/pip" install --quiet --disable-pip-version-check --no-compile "${requirements[@]/#/--requirement=}"
    touch "$stamp"
  ) 9>"$venv.lock" >&2
fi
echo "$venv"
