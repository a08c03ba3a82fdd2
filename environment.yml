# Everything needed to build, test, lint and benchmark tarmill. `./run` installs it.
name: tarmill
channels:
  - conda-forge
dependencies:
  # Build
  - gxx=15
  - binutils
  - cmake>=3.25
  - ninja
  - ccache
  - pkg-config
  # Libraries
  - libtorch=2.13.0=cpu_mkl*
  - aws-c-auth>=1.0
  - aws-c-common
  - aws-c-io
  - aws-c-sdkutils
  - cli11
  - cppzmq
  - fmt
  - libarchive
  - libcurl
  - libexif
  - libhwy
  - libjpeg-turbo
  - libmatio
  - libpng
  - libwebp-base
  - libzip
  - nlohmann_json
  - prometheus-cpp
  - pugixml
  - spdlog>=1.17
  - tbb-devel
  - xxhash
  - yaml-cpp
  - zeromq
  - zlib
  # The Python module and its wheel
  - nanobind
  - patchelf>=0.19
  - wheel
  # Tests, and the peers that tests and benchmarks compare against
  - gtest
  - gmock
  - python=3.12
  - pytest
  - pytest-xdist
  - pytorch=2.13.0=cpu_mkl*
  - torchvision=0.28.0=cpu*
  - lightning
  - open-clip-torch
  - prometheus_client
  - safetensors
  - scipy
  - timm
  - webdataset
  # Servers that the tests start on loopback
  - nginx
  - seaweedfs
  # Lint
  - clang-22=22.1.0
  - clang-format=22.1.0
  - clang-tools=22.1.0
  - mypy
  - ruff
  - shellcheck
