# shellcheck shell=bash
# Installs environment.yml into the checkout's .deps/ and puts it on the PATH. Sourced by ./run.

say() { printf '%s\n' "$*" >&2; }

fail() {
  say "error: $*"
  exit 1
}

download() {
  if command -v curl >/dev/null; then
    curl --fail --location --silent --show-error --retry 3 --output "$2" "$1"
  elif command -v wget >/dev/null; then
    wget --quiet --output-document "$2" "$1"
  else
    fail "neither curl nor wget is installed. Install one of them, or micromamba itself."
  fi
}

# fetch_micromamba FILE
fetch_micromamba() {
  local releases=${TARMILL_MICROMAMBA_URL:-https://github.com/mamba-org/micromamba-releases/releases/latest/download}
  local url=$releases/micromamba-linux-64 expected actual
  say "There is no micromamba, mamba or conda here, so fetching $url into $1"
  mkdir -p "$(dirname "$1")"
  if ! download "$url" "$1.partial" || ! download "$url.sha256" "$1.sha256"; then
    rm -f "$1.partial" "$1.sha256"
    fail "could not fetch $url. Check the network, or install micromamba yourself."
  fi
  expected=$(cut -d ' ' -f 1 "$1.sha256")
  actual=$(sha256sum <"$1.partial" | cut -d ' ' -f 1)
  rm "$1.sha256"
  if [[ $expected != "$actual" ]]; then
    rm "$1.partial"
    fail "$url does not match its checksum. Try again, or install micromamba yourself."
  fi
  chmod +x "$1.partial"
  mv "$1.partial" "$1"
}

# find_installer DEPS
find_installer() {
  local name
  # An installer that a shell hook provides is not on the PATH; only its variable names it.
  for name in micromamba mamba conda "${MAMBA_EXE:-}" "${CONDA_EXE:-}"; do
    type -P "$name" && return
  done
  [[ -x $1/bin/micromamba ]] || fetch_micromamba "$1/bin/micromamba"
  printf '%s\n' "$1/bin/micromamba"
}

# install_environment DEPS PREFIX FILE [PATTERN]
# Installs the conda packages that FILE lists, except those that match PATTERN, and then those under `pip:`.
install_environment() {
  local installer packages wheels said
  installer=$(find_installer "$1") || exit
  # Packages go on the command line: only then do all three installers ignore the user's channels.
  mapfile -t packages < <(sed -n '/^dependencies:/,$s/^  - //p' "$3" | grep -Ev -e '^pip:' -e "${4:-^$}")
  mapfile -t wheels < <(sed -n '/^  - pip:/,$s/^      - //p' "$3")
  rm -rf "$2"
  # With --quiet, micromamba would fail without a message.
  if ! said=$("$installer" create --yes --prefix "$2" --override-channels --channel conda-forge \
    "${packages[@]}" 2>&1); then
    tail -n 30 <<<"$said" >&2
    return 1
  fi
  # In isolated mode, pip takes nothing from PYTHONPATH or the user's own packages as installed.
  [[ ${#wheels[@]} -eq 0 ]] || "$2/bin/python" -I -m pip install --quiet --no-compile "${wheels[@]}" >&2
}

# set_up_peers CHECKOUT
# A peer that cannot be installed is left out, and the benchmark says so.
set_up_peers() {
  local prefix=$1/.deps/peers package
  [[ ! -f $prefix/.complete ]] || return 0
  say "Installing the other loaders (about 6 GB, once) into $prefix"
  install_environment "$1/.deps" "$prefix" "$1/bench/peers/environment.yml" || return 0
  for package in spdl==0.8.0 ffcv==1.0.2 turboloader==2.39.0; do
    PATH=$prefix/bin:$PATH PKG_CONFIG_PATH=$prefix/lib/pkgconfig CXX=g++ \
      "$prefix/bin/python" -m pip install --quiet "$package" >&2 || say "$package could not be installed."
  done
  touch "$prefix/.complete"
}

# Prints cuda or cpu: the build of LibTorch that this machine can use. TARMILL_TORCH overrides it.
torch_build() {
  local driver
  # nvidia-smi prints a line for each GPU. Read them all, or it would die of SIGPIPE.
  driver=$(nvidia-smi --query-gpu=driver_version --format=csv,noheader 2>/dev/null) || driver=
  [[ $driver =~ ^[0-9]+ ]] && driver=${BASH_REMATCH[0]} || driver=0
  if [[ -z ${TARMILL_TORCH:-} ]] && ((driver > 0 && driver < 580)); then
    say "The NVIDIA driver is version $driver, and CUDA 13 needs 580, so this builds for the CPU."
  fi
  printf '%s\n' "${TARMILL_TORCH:-$( ((driver >= 580)) && echo cuda || echo cpu)}"
}

# install_for_cuda DEPS PREFIX FILE
# The wheel brings CUDA's libraries and headers, and is one LibTorch for both C++ and Python.
install_for_cuda() {
  install_environment "$@" '^(libtorch|pytorch|torchvision|lightning|open-clip-torch|timm|webdataset)\b' &&
    "$2/bin/python" -m pip install --quiet --requirement "$(dirname "$3")/tools/cuda-wheels.txt" >&2
}

# set_up_environment CHECKOUT [NAME]
# Installs and activates .deps/NAME. The default is the environment that build/ uses.
set_up_environment() {
  local deps=$1/.deps name=${2:-env}
  local prefix=$deps/$name wanted torch install=install_environment
  [[ $(uname -sm) == 'Linux x86_64' ]] ||
    fail "the ready-made environment is for Linux on x86-64. Elsewhere, see docs/building.md."
  torch=$(torch_build)
  [[ $torch == cpu || $torch == cuda ]] || fail "TARMILL_TORCH=$torch: expected cpu or cuda."
  # An environment cannot be moved, so its path is part of what .complete must match.
  wanted="$prefix $(sha256sum <"$1/environment.yml")"
  if [[ $torch == cuda ]]; then
    wanted+=" $(sha256sum <"$1/tools/cuda-wheels.txt")" install=install_for_cuda
  fi
  if [[ ! -f $prefix/.complete || $(<"$prefix/.complete") != "$wanted" ]]; then
    say "Installing the dependencies for $torch (4 to 8 GB, once) into $prefix"
    [[ $name != env ]] || rm -f "$1/build/CMakeCache.txt"
    "$install" "$deps" "$prefix" "$1/environment.yml" ||
      fail "the dependencies could not be installed. Mend the cause above, and run this again."
    printf '%s\n' "$wanted" >"$prefix/.complete"
  fi
  unset PYTHONHOME PYTHONPATH
  export PATH=$prefix/bin:$PATH PYTHONNOUSERSITE=1
  export CMAKE_PREFIX_PATH=$prefix CXX=$prefix/bin/g++ CMAKE_CXX_COMPILER_LAUNCHER=ccache
  [[ $torch == cpu ]] || export LibTorch_ROOT=$prefix/lib/python3.12/site-packages/torch
  # No test, benchmark or trial may ask a cloud machine's metadata service for its credentials.
  export AWS_EC2_METADATA_DISABLED=true
  export CCACHE_DIR=${CCACHE_DIR:-$deps/ccache} CCACHE_BASEDIR=$1
}
