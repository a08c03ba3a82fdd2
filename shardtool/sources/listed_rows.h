#pragma once

#include <optional>
#include <string>
#include <vector>

#include "shardtool/sources/image_list.h"

namespace tarmill::shardtool::sources {

struct ListedRow : ListedImage {
  std::optional<files::SourceFile> file;  // Empty if the image was not found.
  const files::SourceFile* list = nullptr;

  /// The list and line, for messages.
  [[nodiscard]] std::string where() const;
};

/// If the labels are all numbers, spells them alike and returns the numbered classes. Otherwise
/// returns none, and the labels are names. A missing label becomes empty in either case.
[[nodiscard]] std::vector<std::string> normalise_labels(std::vector<ListedRow>& rows,
                                                        std::vector<std::string>& doubts);

/// Warns if the values of a list's only other column look like the other kind, since labels repeat
/// and captions seldom do. Captions that repeat become labels as well. Returns whether the rows
/// have labels.
[[nodiscard]] bool weigh_only_column(std::vector<ListedRow>& rows, bool are_labels);

/// Counts the images that are listed again, with another label, in another split, or for no reason.
void note_repeated_images(const std::vector<ListedRow>& rows, WarningCounts& warnings);

void doubt_similar_names(const std::vector<std::string>& classes, std::vector<std::string>& doubts);

}  // namespace tarmill::shardtool::sources
