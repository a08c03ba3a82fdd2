tarmill_library(tarmill_shardtool
  SOURCES
    commands/index.cpp
    commands/inspect.cpp
    commands/pack.cpp
    pack/shard_plan.cpp
    pack/shard_writer.cpp
    sources/class_folders.cpp
    sources/picture_file.cpp
    sources/source.cpp
  PUBLIC tarmill_image tarmill_shards)

tarmill_program(shardtool SOURCES main.cpp PRIVATE tarmill_program tarmill_shardtool)
