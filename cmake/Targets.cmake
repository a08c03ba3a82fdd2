# Sources are small, but the headers they share are slow to parse, so each library is compiled and
# linted as one unit. Names in unnamed namespaces must therefore be unique within a library.
function(tarmill_configure target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
  target_include_directories(${target} PUBLIC ${PROJECT_SOURCE_DIR})
  target_compile_options(${target} PRIVATE
    -Wall -Wextra -Wshadow -Wconversion -Wno-missing-field-initializers
    # In a unity build, GCC takes every source file for a header.
    $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>
    # In C++, only Clang counts this among -Wconversion.
    $<$<CXX_COMPILER_ID:Clang>:-Wno-sign-conversion>
    # A fused multiply-add rounds differently, and a batch must be the same on every processor.
    -ffp-contract=off
    # Lets rounding be one instruction.
    -fno-math-errno)
endfunction()

function(tarmill_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;PUBLIC;PRIVATE")
  add_library(${name} STATIC ${arg_SOURCES})
  target_link_libraries(${name} PUBLIC ${arg_PUBLIC} PRIVATE ${arg_PRIVATE})
  tarmill_configure(${name})
endfunction()

function(tarmill_program name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;PRIVATE")
  add_executable(${name} ${arg_SOURCES})
  target_link_libraries(${name} PRIVATE ${arg_PRIVATE})
  tarmill_configure(${name})
endfunction()
