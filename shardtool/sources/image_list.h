#pragma once

#include <optional>
#include <string>
#include <vector>

#include "shardtool/sources/image_finder.h"
#include "shardtool/sources/source.h"

namespace tarmill::shardtool::sources {

/// A row of an image list.
struct ListedImage {
  std::string name;
  std::string label;
  std::string caption;
  std::string split;  // Empty if the list has no such column.
  std::size_t line = 0;
};

struct ImageList {
  std::vector<ListedImage> images;
  std::string columns;      // What was taken from which column, in words.
  bool has_labels = false;  // Whether a column is for labels, even if some rows lack one.
  /// Whether nothing but being the only other column made one the labels or the captions.
  bool may_be_other_kind = false;
};

/// Why a file may be a list, which decides how much it must look like one.
enum class ListEvidence : std::uint8_t {
  named,           // The user named it. One column of paths is enough.
  found,           // It is a table where lists are kept. A row must name an image and say more.
  among_captions,  // It may be a caption, whose last word may name an image. Two rows must.
  among_classes,   // Folders give labels already, so it must have a column that is headed as such.
};

[[nodiscard]] bool is_json_lines(std::string_view filename);

/// Reads a CSV, text or JSON Lines file of images. Returns nothing if it looks too little like one.
/// Throws `DataError` if it is malformed, or if it is not clear which cells are the labels.
[[nodiscard]] std::optional<ImageList> read_image_list(const files::SourceFile& file,
                                                       const ImageFinder& finder,
                                                       ListEvidence evidence,
                                                       const SourceOptions& options,
                                                       WarningCounts& warnings);

}  // namespace tarmill::shardtool::sources
