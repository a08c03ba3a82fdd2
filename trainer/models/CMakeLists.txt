tarmill_library(tarmill_models
  SOURCES registry.cpp resnet.cpp tiny.cpp
  PUBLIC tarmill_base
  PRIVATE LibTorch::LibTorch)
