#include <algorithm>
#include <unordered_set>

#include "common/base/log.h"
#include "common/base/text.h"
#include "common/shards/shard_finder.h"
#include "shardtool/files/archives.h"
#include "shardtool/files/split_name.h"
#include "shardtool/sources/imagenet_labels.h"
#include "shardtool/sources/layouts.h"
#include "shardtool/sources/source_builder.h"

namespace tarmill::shardtool::sources {
namespace {

constexpr std::size_t kImagenetClasses = 1000;
constexpr shards::PerSplit<std::int64_t> kImagenetCounts{.train = 1'281'167, .val = 50'000};

/// The class and split that the folders in a file's path name.
struct FolderInfo {
  std::string_view wnid;
  std::optional<shards::Split> split;
  bool is_test = false;
};

FolderInfo folder_info_of(const files::SourceFile& file) {
  FolderInfo found;
  for (const std::string_view part : split(file.folder(), "/")) {
    if (is_wnid(part)) {
      found.wnid = part;
      break;
    }
    if (const auto named = shards::split_named_by(part)) found.split = named;
    if (files::plain_split(part) == files::SplitKind::val) found.split = shards::Split::val;
    found.is_test = found.is_test || files::plain_split(part) == files::SplitKind::test;
  }
  return found;
}

bool is_official_tar(const files::SourceFile& file) {
  return file.filename() == "ILSVRC2012_img_train.tar" ||
         file.filename() == "ILSVRC2012_img_val.tar";
}

bool is_class_tar(const files::SourceFile& file) {
  return file.filename().starts_with('n') &&
         is_wnid(files::without_archive_extension(file.filename())) &&
         files::is_archive(file.filename());
}

bool is_imagenet(const files::FileTree& tree) {
  bool has_wnids = false;
  bool has_other_classes = false;
  bool has_loose_validation = false;
  for (const files::SourceFile& file : tree.files()) {
    if (is_official_tar(file) || is_class_tar(file)) return true;
    if (!files::has_image_extension(file.filename())) continue;
    const FolderInfo folder = folder_info_of(file);
    const bool is_in_class =
        std::ranges::count(file.path, '/') > (folder.split || folder.is_test ? 1 : 0);
    if (!folder.wnid.empty()) {
      has_wnids = true;
    } else if (validation_number(file.filename())) {
      has_loose_validation = true;
    } else if (is_in_class && !file.filename().starts_with("ILSVRC")) {
      has_other_classes = true;
    }
  }
  const auto is_table = [](const files::SourceFile& file) {
    return is_imagenet_table(file.filename());
  };
  const bool is_one_folder =
      !tree.files().empty() && tree.files().front().folder() == tree.files().back().folder();
  return has_wnids ? !has_other_classes
                   : has_loose_validation && (is_one_folder || tree.find(is_table) != nullptr);
}

class ImagenetSourceBuilder {
 public:
  ImagenetSourceBuilder(std::string layout, ImagenetLabels labels, bool takes_labels)
      : labels_(std::move(labels)),
        takes_labels_(takes_labels),
        builder_(
            {.layout = std::move(layout), .published_name = "imagenet", .has_own_splits = false}) {
    if (takes_labels)
      builder_.source().classes.assign(labels_.classes.begin(), labels_.classes.end());
  }

  void add(const files::SourceFile& file, bool has_validation) {
    const FolderInfo folder = folder_info_of(file);
    const auto number = validation_number(file.filename());
    if (folder.is_test && (has_validation || folder.wnid.empty())) {
      builder_.leave_out("the test split", file.where());
    } else if (!folder.wnid.empty()) {
      builder_.source().has_own_splits |= folder.split || folder.is_test;
      add_once(folder.is_test ? shards::Split::val : folder.split.value_or(shards::Split::train),
               file, std::string(folder.wnid));
    } else if (number) {
      builder_.source().has_own_splits = true;
      add_loose(file, *number);
    } else if (files::has_image_extension(file.filename())) {
      builder_.leave_out(file.filename().starts_with("ILSVRC2012_test_")
                             ? "the test split"
                             : "not in a class folder: move images into one",
                         file.where());
    }
  }

  Source finish() && { return std::move(builder_).finish(); }

 private:
  // Skips duplicates, since a half-prepared copy has some images both in a tar and beside it.
  void add_once(shards::Split split, const files::SourceFile& file, const std::string& wnid) {
    const std::string_view name = file.filename();
    const bool is_unique_name = name.starts_with(wnid) || validation_number(name);
    if (is_unique_name && !seen_[split].emplace(name).second) return;
    files::SourceFile sorted = file;
    // A canonical path makes every layout give the same positions, and so the same shards.
    if (is_unique_name)
      sorted.path = split == shards::Split::val && validation_number(name)
                        ? std::string(name)
                        : fmt::format("{}/{}", wnid, name);
    builder_.add(split, std::move(sorted), takes_labels_ ? wnid : "");
  }

  // Adds a validation image that is not in a class folder.
  void add_loose(const files::SourceFile& file, std::int64_t number) {
    if (seen_.val.contains(std::string(file.filename()))) return;
    if (!takes_labels_) {
      add_once(shards::Split::val, file, "");
      return;
    }
    if (labels_.validation.empty()) {
      throw DataError(
          "{}: the validation images have no labels. Name ILSVRC2012_devkit_t12.tar.gz, or "
          "Kaggle's LOC_val_solution.csv, as one more source.",
          file.where());
    }
    if (const auto wnid = labels_.validation.find(number); wnid != labels_.validation.end()) {
      add_once(shards::Split::val, file, wnid->second);
    } else {
      builder_.leave_out("they have no label", file.where());
    }
  }

  const ImagenetLabels labels_;
  const bool takes_labels_;
  SourceBuilder builder_;
  shards::PerSplit<std::unordered_set<std::string>> seen_;
};

std::string imagenet_layout(const files::FileTree& tree, bool has_class_tars) {
  if (tree.find([](const files::SourceFile& file) {
        return file.path.starts_with("ILSVRC2012_img_");
      }) != nullptr) {
    return "ImageNet, as the official tars";
  }
  if (tree.find("LOC_val_solution.csv") != nullptr) return "ImageNet, as Kaggle has it";
  return has_class_tars ? "ImageNet, as class tars and folders" : "ImageNet, as class folders";
}

// The copy of an image with the lowest precedence number is used. The official training tar comes
// first, since an unpacked copy may be truncated. Files outside class folders come last, since the
// others bring their label.
std::size_t precedence_of(const files::SourceFile& file) {
  if (file.path.starts_with("ILSVRC2012_img_train/")) return 0;
  return folder_info_of(file).wnid.empty() ? 2 : 1;
}

}  // namespace

std::optional<Source> list_imagenet(files::FileTree& tree, const SourceOptions& options) {
  (void)tree.find_or_unpack("LOC_val_solution.csv", "imagenet-object-localization-challenge.zip");
  if (!is_imagenet(tree)) return std::nullopt;
  tree.unpack(is_official_tar);
  const std::string layout = imagenet_layout(tree, tree.find(is_class_tar) != nullptr);
  tree.unpack(is_class_tar);

  std::set<std::string> present;
  bool has_validation = false;
  for (const files::SourceFile& file : tree.files()) {
    if (!files::has_image_extension(file.filename())) continue;
    const FolderInfo folder = folder_info_of(file);
    if (!folder.wnid.empty()) present.emplace(folder.wnid);
    has_validation = has_validation || folder.split == shards::Split::val;
  }
  ImagenetLabels labels = read_imagenet_labels(tree, present);
  ImagenetSourceBuilder builder(layout, std::move(labels), options.takes_labels());
  std::array<std::vector<const files::SourceFile*>, 3> by_precedence;
  for (const files::SourceFile& file : tree.files()) {
    // Kaggle's bounding boxes are also in folders that are named for the classes.
    if (file.path.ends_with(".xml")) continue;
    const std::string_view wnid = folder_info_of(file).wnid;
    if (wnid.empty() || present.contains(std::string(wnid)))
      by_precedence.at(precedence_of(file)).push_back(&file);
  }
  for (const auto& files : by_precedence) {
    for (const files::SourceFile* file : files) builder.add(*file, has_validation);
  }

  Source source = std::move(builder).finish();
  for (const shards::Split split : shards::kSplits) {
    const auto count = std::ssize(source.samples[split]);
    if (source.classes.size() != kImagenetClasses || count == kImagenetCounts[split]) continue;
    log::warning("{} has {}, where ImageNet-1k has {}.", name_of(split), count_of(count, "image"),
                 format_count(kImagenetCounts[split]));
  }
  return source;
}

}  // namespace tarmill::shardtool::sources
