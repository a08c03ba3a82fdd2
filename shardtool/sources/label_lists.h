#pragma once

#include <string>
#include <vector>

#include "shardtool/sources/source.h"

/// Cells of a list that hold several labels. Until they are settled, each different cell is a
/// class.
namespace tarmill::shardtool::sources {

/// Stands for an empty cell, so that an image to which no class applies is not left out.
inline constexpr std::string_view kNoLabels = "[]";

/// Notes a doubt if some of the source's class names look like lists.
void doubt_lists_as_names(Source& source);

/// Parts the source's classes at `options.label_separator`, settles the classes that this gives,
/// and annotates each sample with its labels.
void settle_label_lists(Source& source, const SourceOptions& options);

}  // namespace tarmill::shardtool::sources
