#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "common/base/file.h"

namespace tarmill {

struct PictureFile {
  std::string_view field;
  std::uint64_t size = 0;
  std::string problem;  // Why the file cannot be packed, and the cure. Empty if it can.
};

/// Goes by the file's first bytes, not by its name.
[[nodiscard]] PictureFile inspect_picture(const Path& path);

[[nodiscard]] Bytes read_picture(const Path& path);

}  // namespace tarmill
