#!/usr/bin/env bash
# Installs whichever Debian packages of the named groups (scripts/packages/GROUP.txt) are missing.
# With --list first, it only names them.
set -euo pipefail

list_only=false
if [[ $1 == --list ]]; then
  list_only=true
  shift
fi

if ! command -v dpkg-query >/dev/null; then
  echo "No apt here: install the equivalents of scripts/packages/{${*// /,}}.txt yourself." >&2
  exit 0
fi

missing=()
for group in "$@"; do
  for package in $(sed 's/#.*//' "$(dirname "$0")/packages/$group.txt"); do
    [[ $(dpkg-query -W -f='${db:Status-Status}' "$package" 2>/dev/null) == installed* ]] || missing+=("$package")
  done
done
((${#missing[@]})) || exit 0
if $list_only; then
  echo "${missing[*]}"
  exit
fi

echo "Installing ${missing[*]}" >&2
as_root=()
((EUID == 0)) || as_root=(sudo)
apt=("${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300)
"${apt[@]}" update >&2
"${apt[@]}" install -y --no-install-recommends "${missing[@]}" >&2
