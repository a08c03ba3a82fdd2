#!/usr/bin/env bash
# Cross-compiles the data path for aarch64, runs its unit tests under QEMU, and compares its pixels with
# those of this machine's build. `./run test-arm` provides that build and the tools.
set -euo pipefail
cd "$(dirname "$0")/.."

cross=$(tools/extra.sh aarch64-compiler)
libraries=$(dirname "$(CONDA_SUBDIR=linux-aarch64 CONDA_OVERRIDE_GLIBC=2.34 tools/extra.sh aarch64-libraries)")
sysroot=$("$cross/aarch64-conda-linux-gnu-g++" -print-sysroot)
emulator=("$cross/qemu-aarch64" -cpu neoverse-n1 -L "$sysroot")

CXX=$cross/aarch64-conda-linux-gnu-g++ CMAKE_PREFIX_PATH=$libraries \
  LDFLAGS="-Wl,-rpath,$libraries/lib" cmake --preset aarch64
cmake --build build-aarch64 --parallel "$(tools/compile_jobs.sh)" --target common_tests loader_tests tarmill-loader
for tests in common_tests loader_tests; do
  "${emulator[@]}" "build-aarch64/tests/$tests" --gtest_brief=1
done
PYTHONPATH=. python -m tools.same_pixels "${emulator[@]}" build-aarch64/bin/tarmill-loader
