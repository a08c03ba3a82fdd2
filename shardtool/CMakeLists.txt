tarmill_library(tarmill_sources
  SOURCES
    files/archives.cpp
    files/disk.cpp
    files/file_tree.cpp
    files/matlab_file.cpp
    files/source_file.cpp
    files/text_file.cpp
    sources/cifar.cpp
    sources/class_folders.cpp
    sources/flowers.cpp
    sources/food.cpp
    sources/gathering.cpp
    sources/imagenet.cpp
    sources/imagenet_labels.cpp
    sources/mnist.cpp
    sources/picture_finder.cpp
    sources/picture_list.cpp
    sources/picture_lists.cpp
    sources/source.cpp
    sources/tiny_imagenet.cpp
  PUBLIC tarmill_image tarmill_shards
  PRIVATE Iconv::Iconv tarmill::matio tarmill::zip)

tarmill_library(tarmill_shardtool
  SOURCES
    commands/index.cpp
    commands/inspect.cpp
    commands/pack.cpp
    commands/reshard.cpp
    commands/verify.cpp
    pack/dataset_writer.cpp
    pack/retouch.cpp
    pack/shard_plan.cpp
    pack/shard_writer.cpp
  PUBLIC tarmill_sources)

tarmill_program(shardtool SOURCES main.cpp PRIVATE tarmill_program tarmill_shardtool)
