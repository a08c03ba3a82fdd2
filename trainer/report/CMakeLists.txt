tarmill_library(tarmill_report SOURCES commands.cpp console.cpp PUBLIC tarmill_program)
