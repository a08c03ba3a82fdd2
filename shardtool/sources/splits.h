#pragma once

#include <optional>
#include <set>
#include <string>

#include "shardtool/files/file_tree.h"
#include "shardtool/sources/source.h"

namespace tarmill::shardtool::sources {

using NameSet = std::set<std::string, std::less<>>;

/// As the name of the training split: all that is not for validation.
inline constexpr std::string_view kTheRest = ".";

/// The `names` that stand for each split: those that the options give, or else the plainest words
/// for training and for validation, for which a test set is the last resort. A name such as
/// `seg_train` counts only with a partner such as `seg_test`.
[[nodiscard]] shards::PerSplit<NameSet> choose_splits(const NameSet& names,
                                                      const SourceOptions& options);

/// The folders of a tree that are splits. They may be at the top, inside a wrapping folder, or
/// inside each class.
class SplitFolders {
 public:
  /// Throws `UsageError` if the options name a folder that is not there.
  SplitFolders(const files::FileTree& tree, const SourceOptions& options, bool has_classes);

  [[nodiscard]] bool empty() const { return names_.train.empty() && names_.val.empty(); }
  /// As in "training_set/ for training and test_set/ for validation".
  [[nodiscard]] std::string description() const;

  struct Place {
    std::optional<shards::Split> split;  // Empty if the folder is in neither.
    std::string class_path;              // The rest of the folder's path, which may be empty.
  };
  [[nodiscard]] Place place_of(std::string_view folder) const;

 private:
  using Parts = std::vector<std::string_view>;

  [[nodiscard]] bool find_at_depth(std::span<const Parts> folders, const SourceOptions& options,
                                   bool has_classes);
  void find_doubled(std::span<const Parts> folders);

  shards::PerSplit<NameSet> names_;
  std::size_t depth_ = 0;        // How many folders are above the splits.
  bool are_in_classes_ = false;  // Whether those are classes, and not one wrapper.
  NameSet doubled_;  // The splits that hold only a folder of their own name, as Kaggle's often do.
};

}  // namespace tarmill::shardtool::sources
