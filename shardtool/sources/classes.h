#pragma once

#include <span>
#include <string>
#include <vector>

#include "shardtool/sources/source.h"

/// How the classes that a layout found become labels.
namespace tarmill::shardtool::sources {

/// Names and numbers the classes as `options` ask, or else by the default, of which it notes its
/// doubts in the source. Throws `DataError` if a class fits no number or no name of the list.
void settle_classes(Source& source, const SourceOptions& options);

/// Renumbers the classes to match `known`, and gives the others the next numbers.
void extend_classes(Source& source, std::vector<std::string> known);

/// Whether each name is a whole number that can be a label.
[[nodiscard]] bool are_class_numbers(const std::vector<std::string>& names);

/// Returns `count` class names that are the numbers from `first` up: "0", "1", ….
[[nodiscard]] std::vector<std::string> numbered_classes(std::int64_t count, std::int64_t first = 0);

/// The number of images with each label. With no classes, that is one count.
[[nodiscard]] std::vector<std::int64_t> count_labels(std::span<const SourceSample> samples,
                                                     std::size_t classes);

}  // namespace tarmill::shardtool::sources
