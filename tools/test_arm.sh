#!/usr/bin/env bash
# Cross-compiles the data path for aarch64, runs its unit tests under QEMU, and compares its pixels with
# those of this machine's build. `./run test-arm` provides that build and the tools.
set -euo pipefail
cd "$(dirname "$0")/.."

# fetch_from_debian FOLDER SOURCE_PACKAGE…: unpacks their arm64 libraries there. It needs no root.
fetch_from_debian() (
  mkdir -p "$1/apt/lists/partial" && cd "$1/apt" && touch status
  options=(--quiet=2 -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o "Dir::State=$PWD"
    -o "Dir::State::status=$PWD/status" -o "Dir::Cache=$PWD")
  apt-get "${options[@]}" update
  for source in "${@:2}"; do
    apt-get "${options[@]}" download "?source-package(^$source$) (~n^lib | ~n-dev$) !~nperl"
  done
  for package in *.deb; do dpkg-deb --extract "$package" ..; done
  touch ../.complete
)

cross=$(tools/extra.sh aarch64-compiler)
conda=$(dirname "$(CONDA_SUBDIR=linux-aarch64 CONDA_OVERRIDE_GLIBC=2.34 tools/extra.sh aarch64-libraries)")
debian=$PWD/.deps/aarch64-debian
[[ -f $debian/.complete ]] || fetch_from_debian "$debian" \
  cli11 cppzmq googletest graphicsmagick libexif libmatio libzip onetbb pugixml xxhash
sysroot=$("$cross/aarch64-conda-linux-gnu-g++" -print-sysroot)
emulator=("$cross/qemu-execve-aarch64" -cpu neoverse-n1 -L "$sysroot")

CXX=$cross/aarch64-conda-linux-gnu-g++ CMAKE_PREFIX_PATH=$conda:$debian/usr \
  LDFLAGS="-Wl,-rpath,$conda/lib" cmake --preset aarch64
cmake --build build-aarch64 --parallel "$(tools/compile_jobs.sh)" --target common_tests loader_tests tarmill-loader
for tests in common_tests loader_tests; do
  "${emulator[@]}" "build-aarch64/tests/$tests" --gtest_brief=1
done
PYTHONPATH=. python -m tools.same_pixels "${emulator[@]}" build-aarch64/bin/tarmill-loader
