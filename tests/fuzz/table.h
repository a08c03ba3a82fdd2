#pragma once

#include "shardtool/files/table.h"
#include "shardtool/sources/image_list.h"
#include "tests/fuzz/parsers.h"

namespace tarmill {

/// Holds one file's bytes in memory.
class MemoryContainer final : public shardtool::files::Container {
 public:
  using SourceFile = shardtool::files::SourceFile;

  explicit MemoryContainer(ByteView bytes) : bytes_(bytes) {}

  [[nodiscard]] std::optional<shardtool::files::FileProbe> probe(
      const SourceFile& /*file*/) const override {
    return shardtool::files::FileProbe{.size = bytes_.size()};
  }
  [[nodiscard]] Bytes read(const SourceFile& /*file*/, std::uint64_t /*limit*/) const override {
    return {bytes_.begin(), bytes_.end()};
  }
  [[nodiscard]] std::shared_ptr<const storage::Object> open(
      const SourceFile& /*file*/) const override {
    return nullptr;
  }
  [[nodiscard]] std::string describe(const SourceFile& file) const override {
    return "memory: " + file.path;
  }

 private:
  ByteView bytes_;
};

/// Reads `bytes` as a list called `name` of the images in `tree`, and returns whether it is one.
inline bool take_list(ByteView bytes, const std::string& name,
                      const shardtool::files::FileTree& tree) {
  namespace sources = shardtool::sources;
  const shardtool::files::SourceFile file{
      .path = name, .origin = name, .container = std::make_shared<MemoryContainer>(bytes)};
  sources::WarningCounts warnings;
  try {
    const auto list = sources::read_image_list(file, sources::ImageFinder(tree, file),
                                               sources::ListEvidence::named, {}, warnings);
    if (!list) return false;
    require(std::ranges::is_sorted(list->images, {}, &sources::ListedImage::line),
            "rows keep their order");
    return true;
  } catch (const DataError& error) {
    require(std::string_view(error.what()).find("line ") != std::string_view::npos,
            "a refusal names a line");
    return false;
  }
}

/// Parses `bytes` as each kind of table and list, and returns whether they are a list of images.
/// Throws `std::logic_error` if an invariant broke.
inline bool take_table(ByteView bytes) {
  namespace files = shardtool::files;
  const std::string_view text = text_of(bytes);
  std::size_t line = 0;
  for (const files::Row& row : files::split_table(text, ',', 3)) {
    require(row.size() > 0 && row.size() <= 3, "the last cell takes the surplus");
    require(row.line > std::exchange(line, row.line), "each row starts on a later line");
  }
  if (!is_among('"', text)) {
    const std::string lines = replaced(replaced(text, "\r", "\n"), ",", "\n");
    std::size_t cells = 0;
    for (const files::Row& row : files::split_table(text, ','))
      cells += static_cast<std::size_t>(std::ranges::count_if(row.cells, &std::string::size));
    require(std::cmp_equal(cells, std::ranges::count_if(split(lines, "\n"), &std::string_view::size,
                                                        stripped)),
            "no cell is lost");
  }
  static const files::FileTree tree({TESTS_FOLDER "/fixtures/pack-cases/float-labels-list"}, "out");
  const bool is_json = take_list(bytes, "list.jsonl", tree);
  return take_list(bytes, "list.csv", tree) || is_json;
}

}  // namespace tarmill
