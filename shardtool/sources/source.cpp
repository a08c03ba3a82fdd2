#include "shardtool/sources/source.h"

#include <algorithm>

#include "common/base/log.h"
#include "common/base/text.h"
#include "shardtool/sources/layouts.h"

namespace tarmill::shardtool::sources {
namespace {

// The first layout that matches is used, so the most specific come first.
Source list_layout(files::FileTree& tree, const SourceOptions& options) {
  for (const auto list : {list_cifar, list_mnist, list_flowers, list_food, list_tiny_imagenet}) {
    if (auto source = list(tree)) return *std::move(source);
  }
  if (auto source = list_image_lists(tree, options)) return *std::move(source);
  if (!options.caption_column.empty()) {
    throw UsageError(
        "--captions {}: names a column, but {} has no list. Name the list as a source.",
        options.caption_column, tree.name());
  }
  if (auto source = list_imagenet(tree, options)) return *std::move(source);
  return list_image_folders(tree, options);
}

void drop_labels(Source& source) {
  source.classes.clear();
  for (const shards::Split split : shards::kSplits) {
    for (SourceSample& sample : source.samples[split]) sample.label = 0;
  }
}

}  // namespace

void Annotations::add(Annotation annotation) {
  if (!list_) list_ = std::make_unique<std::vector<Annotation>>();
  list_->push_back(std::move(annotation));
}

bool Annotations::has(std::string_view field) const {
  return std::ranges::count(all(), field, &Annotation::field) > 0;
}

void WarningCounts::note(const std::string& remark, const std::string& file) {
  Count& count = counts_[remark];
  if (count.files++ == 0 || file < count.example) count.example = file;
}

void WarningCounts::warn() const {
  for (const auto& [remark, count] : counts_) {
    log::warning("{} {} {}, such as {}", count_of(count.files, "file"),
                 count.files == 1 ? "is" : "are", remark, count.example);
  }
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
  if (!options.takes_labels()) drop_labels(source);
  return source;
}

}  // namespace tarmill::shardtool::sources
