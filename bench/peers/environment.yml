# The other loaders that `./run bench loader` compares against. They cannot share our environment.
name: tarmill-peers
channels:
  - conda-forge
dependencies:
  - python=3.11
  - pip
  - nvidia-dali-python=1.53
  # For SPDL
  - ffmpeg
  # For FFCV, which is built from source
  - gxx
  - binutils
  - libjpeg-turbo
  - numba
  - opencv=4
  - pillow
  - pkg-config
  - pytorch=*=cpu*
