#pragma once

#include "shardtool/sources/image_finder.h"
#include "shardtool/sources/list_columns.h"

namespace tarmill::shardtool::sources {

/// Where a row is, for messages: `labels.csv: line 3`.
[[nodiscard]] std::string line_of(const std::string& list, std::size_t line);

/// Throws `DataError`, naming the line, at a quote that is not closed or that swallows rows, and at
/// surplus cells that leave the label or the only caption in doubt. Other rows with surplus cells
/// are counted in `warnings`, and lose their captions.
void check_rows(ListTable& table, const ListColumns& columns, char delimiter,
                const ImageFinder& finder, WarningCounts& warnings);

}  // namespace tarmill::shardtool::sources
