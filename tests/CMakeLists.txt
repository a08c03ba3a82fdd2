find_package(GTest CONFIG REQUIRED)

add_library(test_environment OBJECT support/test_environment.cpp)
tarmill_configure(test_environment)

function(tarmill_executable name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;PRIVATE")
  add_executable(${name} ${arg_SOURCES})
  target_link_libraries(${name} PRIVATE ${arg_PRIVATE} test_environment)
  tarmill_configure(${name})
endfunction()

# A test program of all the sources in FOLDERS, which mirror the folders that they test.
function(tarmill_tests name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "FOLDERS;PRIVATE")
  list(TRANSFORM arg_FOLDERS APPEND /*.cpp)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${arg_FOLDERS})
  tarmill_executable(${name} SOURCES ${sources} PRIVATE ${arg_PRIVATE} GTest::gmock GTest::gtest_main)
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  target_compile_definitions(${name} PRIVATE TESTS_FOLDER="${CMAKE_CURRENT_SOURCE_DIR}")
  # Test code is compiled far longer than it runs.
  target_compile_options(${name} PRIVATE -O1)
  add_test(NAME ${name} COMMAND ${name})
  set_tests_properties(${name} PROPERTIES TIMEOUT 900)
endfunction()

# A fuzzer is always compiled, so that it cannot rot. Only the sanitize preset can link it.
function(tarmill_fuzzer input library)
  if(CMAKE_CXX_FLAGS MATCHES fuzzer-no-link)
    add_executable(${input}_fuzzer fuzz/${input}_fuzzer.cpp)
    target_link_options(${input}_fuzzer PRIVATE -fsanitize=fuzzer)
  else()
    add_library(${input}_fuzzer OBJECT fuzz/${input}_fuzzer.cpp)
  endif()
  target_link_libraries(${input}_fuzzer PRIVATE ${library} test_environment)
  tarmill_configure(${input}_fuzzer)
endfunction()

tarmill_tests(common_tests FOLDERS common PRIVATE common_client loader_outputs hwy::hwy JPEG::JPEG ZLIB::ZLIB)
tarmill_tests(loader_tests FOLDERS loader PRIVATE loader_commands JPEG::JPEG)
tarmill_tests(shardtool_tests FOLDERS shardtool PRIVATE shardtool_commands)
tarmill_tests(weights_tests FOLDERS trainer/weights PRIVATE trainer_weights)
tarmill_tests(reinforcement_tests
  FOLDERS trainer/reinforcement
  PRIVATE loader_commands trainer_reinforcement)

foreach(input braces catalogue index jpeg json label member npy values)
  tarmill_fuzzer(${input} common_protocol)
endforeach()
tarmill_fuzzer(png "common_image;ZLIB::ZLIB")
tarmill_fuzzer(request loader_pipeline)
tarmill_fuzzer(table shardtool_sources)
target_compile_definitions(table_fuzzer PRIVATE TESTS_FOLDER="${CMAKE_CURRENT_SOURCE_DIR}")
tarmill_fuzzer(weights trainer_weights)

# The system tests reach libraries through the probes, to compare them with PyTorch.
tarmill_executable(weights_probe SOURCES system/probes/weights_probe.cpp PRIVATE trainer_weights)

# The system tests preload this, to make a folder's file system fail.
add_library(faulty_mount MODULE system/probes/faulty_mount.cpp)
tarmill_configure(faulty_mount)
set_target_properties(faulty_mount PROPERTIES CXX_VISIBILITY_PRESET default)

if(TARMILL_TRAINER)
  # An imported target is seen only in the folder that found it.
  find_package(LibTorch 2.10 REQUIRED)
  tarmill_tests(tensor_tests
    FOLDERS trainer/objectives trainer/optim trainer/runners
    PRIVATE trainer_engine LibTorch::LibTorch)
  tarmill_tests(distributed_tests FOLDERS trainer/distributed PRIVATE trainer_distributed)
  tarmill_tests(trainer_tests
    FOLDERS trainer/checkpoint trainer/config trainer/engine trainer/launch trainer/lease trainer/loop
            trainer/metrics trainer/mirror
    PRIVATE trainer_launch)

  tarmill_executable(model_probe
    SOURCES system/probes/model_probe.cpp
    PRIVATE trainer_models trainer_weights LibTorch::LibTorch)
  target_compile_options(model_probe PRIVATE -O0)
endif()

option(TARMILL_MOCK_CUDA "Build a mock of CUDA and the tests that run on it" OFF)
if(TARMILL_MOCK_CUDA)
  add_subdirectory(cuda)
endif()
