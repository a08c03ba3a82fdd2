#pragma once

#include <optional>
#include <string>
#include <vector>

#include "shardtool/sources/image_finder.h"
#include "shardtool/sources/list_columns.h"

namespace tarmill::shardtool::sources {

/// A row of an image list.
struct ListedImage {
  std::string name;
  std::string label;
  std::string caption;
  std::string split;  // In lower case; empty if the list has no such column.
};

struct ImageList {
  std::vector<ListedImage> images;
  bool has_labels = false;  // Whether a column is for labels, even if some rows lack one.
};

/// Why a file may be a list, which decides how much it must look like one.
enum class ListEvidence : std::uint8_t {
  named,           // The user named it. One column of paths is enough.
  found,           // It is a table where lists are kept. A row must name an image and say more.
  among_captions,  // It may be a caption, whose last word may name an image. Two rows must.
};

[[nodiscard]] bool is_json_lines(std::string_view filename);

/// Reads a CSV, text or JSON Lines file of images, with the delimiter and image column that find
/// the most images. Returns nothing if no choice finds enough.
/// Throws `DataError` if it is not clear which cells are the labels or the captions.
[[nodiscard]] std::optional<ImageList> read_image_list(const files::SourceFile& file,
                                                       const ImageFinder& finder,
                                                       ListEvidence evidence,
                                                       ColumnChooser& chooser);

}  // namespace tarmill::shardtool::sources
