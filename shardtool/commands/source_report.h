#pragma once

#include "shardtool/sources/source.h"

/// What `pack` says of a source before it writes anything.
namespace tarmill::shardtool::commands {

/// Logs the layout, and the first classes with their labels and counts.
void describe_source(const std::string& name, const sources::Source& source);

/// Warns of the source's doubts, and of classes that a split lacks.
void warn_about_classes(const sources::Source& source);

}  // namespace tarmill::shardtool::commands
