#!/usr/bin/env bash
# Runs one fuzzer that `./run sanitize` has built, and shows its log only if it fails.
#
#   tools/fuzz.sh INPUT SECONDS      where INPUT is a folder of tests/fuzz/seeds/, such as jpeg
set -euo pipefail
cd "$(dirname "$0")/../build-sanitize"

mkdir -p "corpus-$1"
if ! "bin/$1_fuzzer" -max_total_time="$2" "corpus-$1" "../tests/fuzz/seeds/$1" 2>"$1.log"; then
  tail -n 100 "$1.log" >&2
  exit 1
fi
printf '%s: %s\n' "$1" "$(tail -n 1 "$1.log")"
