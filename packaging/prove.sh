#!/usr/bin/env bash
# Installs tarmill outside the checkout, as a user would, and trains with it. Run `./run package`
# first. It takes minutes, since the install from git is a whole build.
#
#   packaging/prove.sh [wheel] [conda] [git]     by default, all three
#
# TARMILL_TORCH_PYTHON names a Python 3.12 or later with PyTorch and torchvision, for the wheel.
set -euo pipefail
root=$(dirname "$(dirname "$(readlink -f "$0")")")
# shellcheck source=tools/environment.sh
source "$root/tools/environment.sh"

python=$(command -v "${TARMILL_TORCH_PYTHON:-$root/.deps/env/bin/python}") ||
  fail "there is no Python with PyTorch. Run ./run package first."
export AWS_EC2_METADATA_DISABLED=true # Keeps the programs from a cloud machine's credentials.
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

# within TIME COMMAND…: fails if COMMAND takes longer. In the foreground, Ctrl-C still reaches it.
within() { timeout --foreground --verbose --kill-after 1m "$@"; }

# as_user PREFIX COMMAND…: runs COMMAND with none of this shell's environment.
as_user() {
  within 5m env -i HOME="$work" PATH="$1/bin:/usr/bin:/bin" AWS_EC2_METADATA_DISABLED=true "${@:2}"
}

# stands_alone PREFIX BINARY…: fails if a binary needs a library outside PREFIX and the system.
stands_alone() {
  local listing
  listing=$(as_user "$1" ldd "${@:2}")
  if grep '=>' <<<"$listing" | grep -vF "=> $1/" | grep -vE '=> (/usr)?/lib(64)?/'; then
    fail "$1 needs those libraries from elsewhere."
  fi
}

# converts PREFIX: GraphicsMagick must find its coders wherever it has been put.
converts() {
  as_user "$1" shardtool pack formats "$1-formats" 2>&1 | grep 'converted 3 images'
}

run_demo() {
  stands_alone "$1" "$1"/bin/{shardtool,tarmill-loader,tarmill}
  converts "$1"
  as_user "$1" shardtool pack shapes "$1-shards"
  as_user "$1" tarmill train "$1/share/tarmill/recipes/demo.yaml" "data.train=$1-shards" \
    "run=$1-run" --ranks 2
  # Guessing among the five classes would score 0.2.
  as_user "$1" tarmill eval "$1-run" --json |
    "$python" -c 'import json, sys; sys.exit(json.load(sys.stdin)["top1"] < 0.4)' ||
    fail "the demo did not learn."
}

prove_conda() {
  within 30m "$(find_installer "$root/.deps")" create --yes --prefix "$work/conda" \
    --override-channels --channel "$root/dist/conda" --channel conda-forge tarmill
  run_demo "$work/conda"
}

prove_git() {
  # shellcheck disable=SC2086 # The variable holds several words.
  within 60m "$root/packaging/install.sh" --from "file://$root" "$work/first-place" ${TARMILL_CMAKE_ARGS:-}
  mv "$work/first-place" "$work/git"
  run_demo "$work/git"
}

prove_wheel() {
  local venv=$work/venv site='import sysconfig; print(sysconfig.get_path("purelib"))' packages
  "$python" -m venv "$venv"
  packages=$("$venv/bin/python" -c "$site")
  "$python" -c "$site" >"$packages/pytorch.pth" # Saves downloading it again.
  as_user "$venv" pip install --quiet --no-index --find-links "$root/dist" tarmill
  stands_alone "$venv" "$packages"/tarmill/{*.so,libexec/*}
  converts "$venv"
  cp "$root/examples/ddp.py" .
  as_user "$venv" shardtool pack shapes wheel-shards
  as_user "$venv" GLOO_SOCKET_IFNAME=lo CUDA_VISIBLE_DEVICES= python -m torch.distributed.run \
    --master-addr 127.0.0.1 --nproc-per-node 2 ddp.py wheel-shards --epochs 1 --size 32 |
    grep 'top-1 .* of 300 samples'
}

[[ $# -gt 0 ]] || set -- wheel conda git
for way; do [[ $way =~ ^(wheel|conda|git)$ ]] || fail "name wheel, conda, git or none."; done
PYTHONPATH=$root "$python" -m tools.shapes shapes
mkdir formats
"$python" -c 'from PIL import Image
for suffix in "bmp", "gif", "tiff": Image.linear_gradient("L").save(f"formats/a.{suffix}")'
for way; do
  "prove_$way"
  say "$way: installed outside the checkout, it trains."
done
