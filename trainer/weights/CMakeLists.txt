tarmill_library(tarmill_weights SOURCES snapshot.cpp PUBLIC tarmill_base)
