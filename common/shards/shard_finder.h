#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "common/shards/fields.h"
#include "common/shards/manifest.h"
#include "common/shards/split.h"
#include "common/storage/object.h"

namespace tarmill::shards {

struct ShardNames {
  std::vector<std::string> shards;
  std::vector<std::string> classes;  // Class names, if an `_info.json` lists the shards.
  /// The `alt_label` of each shard for which an `_info.json` gives one.
  std::map<std::string, std::string> alt_labels;
  /// Each shard's count of samples by an `_info.json`, or -1. Empty if there is no such file.
  std::vector<std::int64_t> lengths;

  /// The fields of `shard`: those `chosen`, where a label of `auto` gives way to an `alt_label`.
  [[nodiscard]] Fields fields_of(const std::string& shard, Fields chosen) const;
};

/// `chosen`, where a label of `auto` gives way to `alt_label` unless that is empty.
[[nodiscard]] Fields with_alt_label(Fields chosen, const std::string& alt_label);

/// Finds the shards that users' patterns stand for. It lists each folder and reads each
/// `_info.json` at most once, as either may be a slow request. One thread uses it.
class ShardFinder {
 public:
  ShardFinder() = default;
  explicit ShardFinder(storage::StorageOptions storage) : storage_(std::move(storage)) {}

  /// The shards that paths, URLs, commands, brace ranges, globs and folders stand for, in order. A
  /// folder that holds several splits stands for `wanted`, or for all its shards if that is empty.
  /// Warns when a range leaves out shards that `_info.json` lists.
  [[nodiscard]] ShardNames find(std::span<const std::string> patterns, std::optional<Split> wanted);

  /// Whether `pattern` is a folder that holds validation shards beside training shards.
  [[nodiscard]] bool has_validation_split(const std::string& pattern);

  /// `Manifest::label_lists`, if `pattern` is a folder with an `_info.json`; else empty.
  [[nodiscard]] std::string label_lists_in(const std::string& pattern);

  /// The `_info.json` of `folder`; empty if there is none.
  [[nodiscard]] const std::optional<Manifest>& manifest(const std::string& folder);

 private:
  /// The file names of a folder's shards.
  struct Listing {
    std::vector<std::string> all;
    PerSplit<std::vector<std::string>> splits;
  };

  const Listing& listing(const std::string& folder);
  /// Appends the shards of `folder`. Returns false if it turns out to be no folder.
  bool add_folder(const std::string& folder, std::optional<Split> wanted,
                  std::vector<std::string>& shards);
  /// Appends the shards of `pattern`. Returns whether it has a brace range or list.
  bool add_pattern(const std::string& pattern, std::optional<Split> wanted,
                   std::vector<std::string>& shards);

  storage::StorageOptions storage_;
  // Both maps are keyed by the name of the folder's `_info.json`, so that a trailing slash
  // makes no difference.
  std::map<std::string, std::optional<Manifest>> manifests_;
  std::map<std::string, Listing> listings_;
};

/// The split in a file name such as imagenet1k-validation-07.tar; empty if it names none.
[[nodiscard]] std::optional<Split> split_named_by(std::string_view filename);

}  // namespace tarmill::shards
