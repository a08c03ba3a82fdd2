tarmill_library(common/base
  PUBLIC fmt::fmt nlohmann_json::nlohmann_json Threads::Threads
  PRIVATE Iconv::Iconv spdlog::spdlog tarmill::xxhash TBB::tbb)
tarmill_library(common/order)
tarmill_library(common/recipe PRIVATE yaml-cpp::yaml-cpp)
tarmill_library(common/storage
  PRIVATE CURL::libcurl LibArchive::LibArchive pugixml::pugixml ZLIB::ZLIB
          tarmill::aws-c-auth tarmill::aws-c-common tarmill::aws-c-io tarmill::aws-c-sdkutils)
tarmill_library(common/image
  PRIVATE hwy::hwy JPEG::JPEG PNG::PNG tarmill::deflate tarmill::exif tarmill::turbojpeg
          tarmill::webpdemux tarmill::webp)
tarmill_library(common/augment)
tarmill_library(common/shards PRIVATE LibArchive::LibArchive)
tarmill_library(common/selection)
tarmill_library(common/reinforcement)
tarmill_library(common/batch)
tarmill_library(common/protocol PUBLIC tarmill::zmq)
tarmill_library(common/client)
tarmill_library(common/monitoring PRIVATE prometheus-cpp::pull)
tarmill_library(common/cli PUBLIC CLI11::CLI11)
tarmill_optimize_lightly(common_cli common_monitoring)

target_compile_definitions(common_base PUBLIC TARMILL_VERSION="${PROJECT_VERSION}")
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  set_source_files_properties(base/hash_avx2.cpp PROPERTIES COMPILE_OPTIONS -mavx2)
else()
  set_source_files_properties(base/hash_avx2.cpp PROPERTIES HEADER_FILE_ONLY ON)
endif()
# Highway includes these files once for each instruction set.
set_source_files_properties(
  image/effect_kernels.cpp image/kernels.cpp image/png_filters.cpp image/jpeg/entropy.cpp
  image/jpeg/progressive_entropy.cpp image/jpeg/samples.cpp
  PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
