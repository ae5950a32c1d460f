#!/usr/bin/env bash
# run.sh BUILD SECONDS [FORMAT...]: fuzzes each reader in turn, starting from the tests' files. "any" goes by content.
# The corpus grows in BUILD/corpus, and inputs that fail are left in BUILD/found.
set -euo pipefail
build=$1 seconds=$2
shift 2
seeds=$(dirname "$0")/../tests/data/formats
formats=("$@")
((${#formats[@]})) || formats=(any $(ls "$seeds"))

status=0
for format in "${formats[@]}"; do
  mkdir -p "$build/corpus/$format" "$build/found"
  fuzzer=(env CONVRIG_FUZZ_FORMAT="$format" "$build/bin/fuzz_formats" "$build/corpus/$format" "$seeds/$format")
  [[ $format != any ]] || fuzzer=("$build/bin/fuzz_formats" "$build/corpus/any" "$seeds")
  [[ $format != onnx ]] || fuzzer=("$build/bin/fuzz_onnx" "$build/corpus/onnx" "$seeds/onnx")
  log=$build/found/$format.log
  if "${fuzzer[@]}" -max_total_time="$seconds" -max_len=8192 -timeout=20 -artifact_prefix="$build/found/$format-" 2>"$log"; then
    echo "$format: $(tail -n 1 "$log")"
  else
    echo "$format: FAILED; see $log"
    status=1
  fi
done
exit $status
