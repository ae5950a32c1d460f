#!/usr/bin/env bash
# venv.sh FOLDER REQUIREMENTS...: prints the path of a virtual environment, after bringing it up to date.
set -euo pipefail

venv=$1
shift
stamp="$venv/installed-$(cat "$@" | sha256sum | cut -c1-16)"

mkdir -p "$(dirname "$venv")"
if [[ ! -e $stamp ]]; then
  (
    flock 9
    [[ -x $venv/bin/pip ]] || /usr/bin/python3 -m venv "$venv"
    echo "Installing Python packages into $venv"
    "$venv/bin/pip" install --quiet --disable-pip-version-check --no-compile "${@/#/--requirement=}"
    touch "$stamp"
  ) 9>"$venv.lock" >&2
fi
echo "$venv"
