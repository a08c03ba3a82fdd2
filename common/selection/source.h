#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/recipe/setting.h"
#include "common/selection/condition.h"
#include "common/shards/dataset_info.h"
#include "common/shards/split.h"

namespace tarmill::selection {

/// A text file with a value on each line.
struct KeyFile {
  std::string file;
  ValueName by;
};

/// Some shards, which of their samples are used, and how those are drawn.
struct Source {
  std::vector<std::string> shards;  // Patterns.
  std::vector<Condition> where;     // Sorted by name.
  std::optional<KeyFile> keep;
  std::optional<KeyFile> drop;
  double balance = 0;
  std::optional<double> weight;

  [[nodiscard]] bool is_filtered() const { return !where.empty() || keep || drop; }
  /// The one spelling of all but the shards, as YAML. A list shows only what it goes by.
  [[nodiscard]] std::string rules() const;
};

/// Whether the sources are just shards, all of whose samples are drawn alike.
[[nodiscard]] bool are_plain(std::span<const Source> sources);

/// Reads `data.train` or `data.val`: shards, a source, or a list of sources. Local paths are made
/// absolute, in the recipe too. Touches no file.
[[nodiscard]] std::vector<Source> read_sources(const recipe::Setting& setting, shards::Split split);

/// Takes the secrets out of the names in such a setting.
void hide_secrets(const recipe::Setting& setting);

/// Throws `UsageError` unless `served` follows the rules of the sources that a client `asked` for.
/// A client that asks for plain shards, or none, takes what the loader has.
void require_served(std::span<const Source> asked, const shards::DatasetInfo& served,
                    shards::Split split);

}  // namespace tarmill::selection
