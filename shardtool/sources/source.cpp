#include "shardtool/sources/source.h"

#include <array>

#include "shardtool/sources/class_folders.h"

namespace tarmill {
namespace {

struct Layout {
  bool (*matches)(const std::vector<Path>& paths);
  Source (*list)(const std::vector<Path>& paths, const Path& output);
};

// The first that matches is used, so the most particular come first.
constexpr auto kLayouts = std::to_array<Layout>({
    {is_class_folders, list_class_folders},
});

}  // namespace

Source list_source(const std::vector<Path>& paths, const Path& output) {
  for (const Path& path : paths) {
    if (!path_exists(path)) throw_io_error(path, "open", ENOENT);
  }
  for (const Layout& layout : kLayouts) {
    if (layout.matches(paths)) return layout.list(paths, output);
  }
  throw UsageError(
      "{}: archives, lists and several sources are not yet supported. Give one folder "
      "that holds a folder of pictures for each class.",
      paths.back().string());
}

}  // namespace tarmill
