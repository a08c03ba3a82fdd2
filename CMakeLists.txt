cmake_minimum_required(VERSION 3.25)
project(tarmill VERSION 0.1.0 LANGUAGES CXX)

option(TARMILL_TRAINER "Build the trainer, which needs LibTorch" ON)
option(TARMILL_TESTS "Build the unit tests, which need GoogleTest" OFF)

if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
# The libraries also go into the Python module. Nothing in them is meant to be interposed, and saying
# so keeps calls between them direct and open to inlining.
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
list(APPEND CMAKE_MODULE_PATH ${PROJECT_SOURCE_DIR}/cmake)

include(Dependencies)
include(Targets)

add_subdirectory(common)
add_subdirectory(shardtool)
add_subdirectory(loader)
# These need no LibTorch, so that the sanitizers can cover them.
add_subdirectory(trainer/reinforce)
add_subdirectory(trainer/weights)
if(TARMILL_TRAINER)
  add_subdirectory(trainer)
endif()
if(TARMILL_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
