# Everything needed to build, test, lint and benchmark tarmill. `./run` installs it.
name: tarmill
channels:
  - conda-forge
dependencies:
  # Build
  - gxx=15
  - cmake>=3.25
  - ninja
  - ccache
  - pkg-config
  # Libraries
  - libtorch=2.13.0=cpu_mkl*
  - cli11
  - cppzmq
  - fmt
  - libarchive
  - libhwy
  - libjpeg-turbo
  - libpng
  - nlohmann_json
  - spdlog
  - tbb-devel
  - xxhash
  - yaml-cpp
  - zeromq
  - zlib
  # Tests, and the peers that tests and benchmarks compare against
  - gtest
  - gmock
  - python=3.12
  - pytest
  - pytest-xdist
  - pytorch=2.13.0=cpu_mkl*
  - torchvision=0.28.0=cpu*
  - safetensors
  - webdataset
  # Lint
  - clang-22=22.1.0
  - clang-format=22.1.0
  - clang-tools=22.1.0
  - mypy
  - ruff
  - shellcheck
