#!/usr/bin/env bash
# lint.sh BUILD [PATTERN]: checks all code; PATTERN limits clang-tidy to the translation units that it matches.
# lint.sh --fix: formats all code.
set -euo pipefail
cd "$(dirname "$0")/.."

tools="$(scripts/venv.sh "${XDG_CACHE_HOME:-$HOME/.cache}/convrig/lint-venv" scripts/lint-requirements.txt)/bin"
sources() { git ls-files --cached --others --exclude-standard -- "$@" | xargs -r ls -d 2>/dev/null || true; }
mapfile -t cpp < <(sources '*.cpp' '*.h' '*.c' '*.cu' '*.cuh')

if [[ $1 == --fix ]]; then
  clang-format -i "${cpp[@]}"
  "$tools/ruff" check --quiet --fix-only .
  "$tools/ruff" format --quiet .
  exit
fi

clang-format --dry-run --Werror "${cpp[@]}"
"$tools/python" scripts/check_layers.py .
"$tools/ruff" check .
"$tools/ruff" format --check .
sources 'python/*.py' 'bench/*.py' 'scripts/*.py' | xargs -r "$tools/mypy"
# Version 22 skips system headers, which halves the time. It takes omp.h from GCC, and must not look into the templates
# that nothing uses, since RapidJSON 1.1 has an invalid one. nvcc's warnings stand in for it on .cu files.
compiler_flags=(-Wno-unknown-warning-option -Wno-deprecated-declarations -Wno-delayed-template-parsing-in-cxx20
  -fno-caret-diagnostics -fdelayed-template-parsing "-idirafter$(g++ -print-file-name=include)")
sed -n 's/^ *"file": "\(.*\)",\{0,1\}$/\1/p' "$1/compile_commands.json" | grep -v '\.cu$' | grep -E "${2:-.}" |
  xargs ls -S | xargs -n 1 -P "$(nproc)" clang-tidy-22 -p "$1" --quiet --config-file=.clang-tidy \
  "${compiler_flags[@]/#/--extra-arg=}"
