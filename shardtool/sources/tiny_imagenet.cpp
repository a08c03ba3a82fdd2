#include <map>
#include <set>

#include "shardtool/files/table.h"
#include "shardtool/files/text_file.h"
#include "shardtool/sources/layouts.h"
#include "shardtool/sources/source_builder.h"

namespace tarmill::shardtool::sources {

std::optional<Source> list_tiny_imagenet(files::FileTree& tree) {
  constexpr std::string_view kAnnotations = "val/val_annotations.txt";
  const files::SourceFile* const annotations =
      tree.find_or_unpack(kAnnotations, "tiny-imagenet-200.zip");
  if (annotations == nullptr) return std::nullopt;
  const std::string root =
      annotations->path.substr(0, annotations->path.size() - kAnnotations.size());

  std::set<std::string> classes;
  if (const files::SourceFile* const wnids = tree.at(root + "wnids.txt")) {
    for (std::string& wnid : files::read_lines(*wnids)) classes.insert(std::move(wnid));
  }
  std::map<std::string, std::string, std::less<>> val_classes;  // By file name.
  for (const files::Row& row : files::split_table(files::read_text(*annotations).text, '\t')) {
    if (row.size() < 2) {
      throw DataError("{}: '{}' is not a file, a tab and a class. Download it again.",
                      annotations->where(), row[0]);
    }
    classes.insert(val_classes[row.cells[0]] = row[1]);
  }

  SourceBuilder builder({.layout = "Tiny ImageNet", .published_name = "tiny-imagenet"});
  const std::string train = root + "train/";
  for (const files::SourceFile& file : tree.files()) {
    if (file.path.ends_with(".txt") || !file.path.starts_with(root)) continue;
    // Validation images are matched by file name, since people move them into class folders.
    const auto val_class = val_classes.find(file.filename());
    if (file.folder().size() > train.size() && file.path.starts_with(train)) {
      const std::string wnid =
          file.path.substr(train.size(), file.path.find('/', train.size()) - train.size());
      classes.insert(wnid);
      builder.add(shards::Split::train, file, wnid);
    } else if (file.path.starts_with(root + "val/") && val_class != val_classes.end()) {
      builder.add(shards::Split::val, file, val_classes.extract(val_class).mapped());
    } else if (files::has_image_extension(file.filename())) {
      builder.leave_out("they have no label", file.where());
    }
  }
  for (const auto& [filename, wnid] : val_classes) {
    builder.leave_out("listed but missing: unpack or download the dataset again", filename);
  }
  builder.source().classes.assign(classes.begin(), classes.end());
  return std::move(builder).finish();
}

}  // namespace tarmill::shardtool::sources
