#!/usr/bin/env bash
# All the work that needs a GPU, on a machine that tools/offline.sh can serve: it builds, runs the
# CUDA tests, and then the training benchmark.
#
#   tools/gpu.sh [OPTION…]     the options go to the benchmark
#
# A call starts a stage only if that should end within ten minutes of the call's own start. Otherwise
# it exits with status 75, and the same command goes on from there. Logs stay in build-offline/gpu/.
set -euo pipefail
cd "$(dirname "$0")/.."

logs=build-offline/gpu

# stage NAME SECONDS COMMAND…
stage() {
  [[ ! -f $logs/$1.log ]] || return 0
  if ((SECONDS > 0 && SECONDS + $2 > 600)); then
    echo "Run the same command again, to go on with: $1" >&2
    exit 75
  fi
  local partial failed=0
  partial=$(mktemp)
  "${@:3}" 2>&1 | tee "$partial" || failed=1
  mkdir -p "$logs"
  # A missed target is a result. A failed build or test is tried again by the next call.
  if ((failed)) && ! grep -q MISSED "$partial"; then
    mv "$partial" "$logs/$1.failed"
    exit 1
  fi
  mv "$partial" "$logs/$1.log"
}

benchmark() {
  TARMILL_BIN=$PWD/build-offline/bin PYTHONPATH=$PWD/.deps/offline/python \
    python3 -m bench.train --gpu-parts --rounds 3 "$@"
}

stage tests 0 env TARMILL_TARGETS="shardtool tarmill" tools/offline.sh tests/system/test_cuda.py
stage resnet18 120 benchmark resnet18 "$@"
stage resnet50 480 benchmark resnet50 "$@"
tail -n 20 "$logs"/resnet*.log
! grep -q MISSED "$logs"/resnet*.log
