tarmill_library(shardtool/files PRIVATE tarmill::matio tarmill::utf8proc tarmill::zip)
tarmill_library(shardtool/sources)
tarmill_library(shardtool/pack PRIVATE tarmill::GraphicsMagick)
tarmill_library(shardtool/commands)
tarmill_optimize_lightly(shardtool_commands)

tarmill_program(shardtool shardtool)
