# tools/package.sh builds this with rattler-build.
package:
  name: tarmill
  version: ${{ env.get("TARMILL_VERSION") }}

source:
  path: ../..

build:
  number: 0
  script:
    env:
      MORE_CMAKE_ARGS: ${{ env.get("TARMILL_CMAKE_ARGS", default="") }}
    content:
      - cmake -B build -G Ninja $CMAKE_ARGS $MORE_CMAKE_ARGS
      - cmake --build build --parallel "$(tools/compile_jobs.sh)"
      - cmake --install build --strip

requirements:
  build:
    - gxx_linux-64 15.*
    - sysroot_linux-64 2.34.*
    - cmake >=3.25
    - ninja
    - pkg-config
  # Those of environment.yml. Most make the package require them, in a compatible version.
  host:
    - libtorch ==2.13.0 cpu_mkl*
    - aws-c-auth >=1.0
    - aws-c-common
    - aws-c-io
    - aws-c-sdkutils
    - cli11
    - cppzmq
    - fmt
    - graphicsmagick
    - libarchive
    - libcurl
    - libdeflate
    - libexif
    - libhwy
    - libjpeg-turbo
    - libmatio
    - libpng
    - libutf8proc
    - libwebp-base
    - libzip
    - nlohmann_json
    - prometheus-cpp
    - pugixml
    - spdlog >=1.17
    - tbb-devel
    - xxhash
    - yaml-cpp
    - zeromq
    - zlib
    - libiconv
  run:
    - graphicsmagick
    - libtorch * cpu_mkl*

tests:
  - script:
      - shardtool --version
      - tarmill-loader --version
      - tarmill --version

about:
  summary: Trains image models from WebDataset tar shards
  license: MIT
  license_file: LICENSE
