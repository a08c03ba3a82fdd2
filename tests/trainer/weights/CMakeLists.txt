tarmill_tests(weights_tests SOURCES weight_file_test.cpp PRIVATE tarmill_weights)
target_compile_definitions(weights_tests PRIVATE
  WEIGHT_SEEDS="${PROJECT_SOURCE_DIR}/tests/fuzz/seeds/weights")

set(fuzzer ${PROJECT_SOURCE_DIR}/tests/fuzz/weights_fuzzer.cpp)
tarmill_library(weights_target SOURCES ${fuzzer} PUBLIC tarmill_weights)
if(CMAKE_CXX_FLAGS MATCHES fuzzer-no-link)
  tarmill_program(weights_fuzzer SOURCES ${fuzzer} PRIVATE tarmill_weights)
  target_link_options(weights_fuzzer PRIVATE -fsanitize=fuzzer)
endif()

# How the system tests reach these libraries, to compare them with PyTorch.
tarmill_program(weights_probe SOURCES weights_probe.cpp PRIVATE tarmill_weights)
if(TARMILL_TRAINER)
  # An imported target is seen only in the folder that found it.
  find_package(LibTorch 2.10 REQUIRED)
  tarmill_program(model_probe
    SOURCES model_probe.cpp
    PRIVATE tarmill_models tarmill_weights LibTorch::LibTorch)
  target_compile_options(model_probe PRIVATE -O0)
endif()
