tarmill_library(tarmill_models
  SOURCES
    families/alexnet.cpp
    families/convnext.cpp
    families/densenet.cpp
    families/efficientnet.cpp
    families/mnasnet.cpp
    families/mobilenet_v2.cpp
    families/mobilenet_v3.cpp
    families/mobilevit.cpp
    families/regnet.cpp
    families/resnet.cpp
    families/shufflenet.cpp
    families/squeezenet.cpp
    families/tiny.cpp
    families/vgg.cpp
    families/vit.cpp
    layers.cpp
    network.cpp
    registry.cpp
  PUBLIC tarmill_base
  PRIVATE LibTorch::LibTorch)
# This code only strings LibTorch's kernels together, and gains nothing from more optimising.
target_compile_options(tarmill_models PRIVATE $<$<CONFIG:Release>:-O1>)
