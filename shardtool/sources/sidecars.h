#pragma once

#include <optional>
#include <span>
#include <string_view>

#include "shardtool/files/source_file.h"
#include "shardtool/sources/source.h"

/// A sidecar is a `.txt` or `.json` file beside an image, and named for it: `x.txt` or `x.jpg.txt`.
namespace tarmill::shardtool::sources {

/// The field in which a file of this name would be packed. Empty if it cannot be a sidecar.
[[nodiscard]] std::optional<std::string_view> sidecar_field(std::string_view filename);

struct AnnotatedImage {
  const files::SourceFile* file = nullptr;
  Annotations* annotations = nullptr;
};

/// Adds its sidecars to each image, for the fields that it lacks. A sidecar that is not text, or
/// fits no image or several, is counted in `warnings` instead. The sidecars must have been probed.
void annotate_from_sidecars(std::span<const AnnotatedImage> images,
                            std::span<const files::SourceFile* const> sidecars,
                            WarningCounts& warnings);

}  // namespace tarmill::shardtool::sources
