tarmill_library(tarmill_sweep SOURCES commands.cpp PUBLIC tarmill_program)
