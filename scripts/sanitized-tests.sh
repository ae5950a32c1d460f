#!/usr/bin/env bash
# sanitized-tests.sh BUILD JOBS PYTEST_ARGUMENT...: runs the tests of a sanitized build, and fails on any report.
set -uo pipefail
cd "$(dirname "$0")/.." || exit

build=$(realpath "$1")
reports=$build/reports
rm -rf "$reports" && mkdir "$reports"
options="log_path=$reports/report:handle_segv=0:allocator_may_return_null=1"
export ASAN_OPTIONS=$options TSAN_OPTIONS=$options UBSAN_OPTIONS=$options:print_stacktrace=1
# OpenMP's library is not instrumented, so TSan would take each of its barriers for a race.
export OMP_NUM_THREADS=1 CONVRIG_BUILD=$build

status=0
ctest --test-dir "$build" -j "$2" --output-on-failure || status=1
"$(scripts/test-env.sh)/bin/pytest" -n "$2" "${@:3}" || status=1
if compgen -G "$reports/*" >/dev/null; then
  tail -n 60 "$reports"/*
  status=1
fi
exit $status
