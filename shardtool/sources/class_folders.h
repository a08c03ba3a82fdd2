#pragma once

#include "shardtool/sources/source.h"

namespace tarmill {

/// `CLASS/…/PICTURE`, bare or under `train/` with `val/` or a labelled `test/`. Classes are
/// numbered by their sorted names, from one list for both splits.
[[nodiscard]] bool is_class_folders(const std::vector<Path>& paths);
[[nodiscard]] Source list_class_folders(const std::vector<Path>& paths, const Path& output);

}  // namespace tarmill
