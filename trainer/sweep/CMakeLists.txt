tarmill_library(tarmill_sweep
  SOURCES attempt.cpp commands.cpp plan.cpp results.cpp sweep.cpp sweep_file.cpp verdict.cpp
  PUBLIC tarmill_program
  PRIVATE tarmill_storage tarmill_views)
