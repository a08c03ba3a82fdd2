#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "common/recipe/setting.h"
#include "common/selection/sources.h"
#include "common/shards/split.h"

namespace tarmill::batch {

/// The recipe's `data`: where the shards are.
struct DataConfig {
  /// Each split's sources; none for a split that is not given.
  shards::PerSplit<std::vector<selection::Source>> sources;
  selection::JoinedClasses classes;
  shards::ShardAccess access;
  shards::OpeningRules opening;
  shards::ShardFinder finder;  // Remembers the folders that reading the config has looked at.
  double max_bad = 0;
  recipe::Value outputs;          // Not yet checked. Null for an image and a label.
  std::vector<std::string> sets;  // The folders of `objective.sets`, if there is a training split.

  /// Finds the shards of a split that is given. Joined classes keep the labels of training.
  [[nodiscard]] std::unique_ptr<selection::Sources> find(shards::Split split);
};

/// Reads the keys of `data` that say how to reach stored bytes. Opens nothing.
[[nodiscard]] shards::ShardAccess read_access(const recipe::Setting& data);

/// Reads `data.fields.labels`; empty if a sample has one label.
[[nodiscard]] std::string read_label_lists(const recipe::Setting& data);
/// Sets a null `data.fields.labels` to what the `_info.json` of the split's folder gives, if any.
void adopt_label_lists(const recipe::Setting& recipe, DataConfig& config, shards::Split split);

/// `data.outputs`, or else those that `data.fields.labels` stands for. Null for an image and a
/// label.
[[nodiscard]] recipe::Value read_outputs(const recipe::Setting& data);

/// Reads `data.shuffle.shards`; 0 for all.
[[nodiscard]] int read_shards_at_once(const recipe::Setting& data);

/// Whether the recipe's objective has the key `sets`, and so trains on reinforcement sets. The
/// objective must have declared its keys.
[[nodiscard]] bool replays_views(const recipe::Value& recipe);

/// Reads `data`, and writes its paths back in absolute form, so that a saved recipe works from any
/// folder. A folder of both splits given as `data.train` also becomes `data.val`. Throws
/// `UsageError` if the recipe lacks the `required` split, or has no split at all.
[[nodiscard]] DataConfig read_data(const recipe::Setting& recipe,
                                   std::optional<shards::Split> required);

/// Throws `UsageError` if `recipe` selects or mixes the samples of a split in another way than the
/// loaders, which describe it as `served`.
void require_served(recipe::Value recipe, shards::Split split, const shards::DatasetInfo& served);

/// Takes the secrets out of the names of shards, lists, indexes and sets, so that the recipe can be
/// saved.
void hide_secrets(recipe::Value& recipe);

/// Returns the recipe's `data` section, with its keys declared and nothing read.
[[nodiscard]] recipe::Setting data_section(const recipe::Setting& recipe);

}  // namespace tarmill::batch
