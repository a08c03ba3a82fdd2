#include "shardtool/sources/source.h"

#include <algorithm>

#include "common/base/hash.h"
#include "shardtool/sources/classes.h"
#include "shardtool/sources/label_lists.h"
#include "shardtool/sources/layouts.h"

namespace tarmill::shardtool::sources {
namespace {

// The first layout that matches is used, so the most specific come first.
Source list_layout(files::FileTree& tree, const SourceOptions& options) {
  for (const auto list : {list_cifar, list_mnist, list_flowers, list_food, list_tiny_imagenet}) {
    if (auto source = list(tree)) return *std::move(source);
  }
  if (auto source = list_image_lists(tree, options)) return *std::move(source);
  if (const auto& [image, label, caption, split] = options.columns;
      !(image + label + caption + split + options.label_separator).empty()) {
    throw UsageError("an option names a column, but {} has no list. Name the list as a source.",
                     tree.name());
  }
  if (auto source = options.splits ? std::nullopt : list_imagenet(tree, options))
    return *std::move(source);
  return list_image_folders(tree, options);
}

}  // namespace

Annotation Annotation::holding(std::string_view field, std::string text) {
  Annotation annotation{.field = field, .size = text.size(), .hash = hash_bytes(bytes_of(text))};
  annotation.read = [text = std::move(text)] { return Bytes(text.begin(), text.end()); };
  return annotation;
}

void Annotations::add(Annotation annotation) {
  if (!list_) list_ = std::make_unique<std::vector<Annotation>>();
  list_->push_back(std::move(annotation));
}

bool Annotations::has(std::string_view field) const {
  return std::ranges::count(all(), field, &Annotation::field) > 0;
}

Source list_source(const std::vector<Path>& paths, const Path& output,
                   const SourceOptions& options) {
  files::FileTree tree(paths, output);
  Source source = list_layout(tree, options);
  source.warnings.warn();
  if (source.is_empty()) {
    throw DataError(
        "{}: holds no images to pack. Lay them out as FOLDER/cat/1.jpg, FOLDER/dog/2.jpg and so "
        "on, or give a CSV file of path and label. Images with no labels need --classes none.",
        tree.name());
  }
  if (options.label_separator.empty()) {
    settle_classes(source, options);
  } else {
    settle_label_lists(source, options);
  }
  return source;
}

}  // namespace tarmill::shardtool::sources
