#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "common/shards/shard.h"
#include "common/shards/shard_finder.h"

namespace tarmill::shards {

/// A list of open shards, with their indexes. Immutable, so any thread may use it.
class ShardSet {
 public:
  using Opener = std::function<std::unique_ptr<storage::Object>(const std::string&,
                                                                const storage::StorageOptions&)>;

  /// Opens and indexes the shards in parallel.
  ShardSet(const ShardNames& names, const ShardAccess& access,
           const Opener& open = storage::open_object);

  [[nodiscard]] const std::vector<Shard>& shards() const { return shards_; }
  [[nodiscard]] const std::vector<std::string>& class_names() const { return class_names_; }
  [[nodiscard]] LabelRules label_rules() const { return label_rules_; }
  [[nodiscard]] bool lists_all_members() const;

  /// A hash of the shards' signatures in order, which is never 0.
  [[nodiscard]] std::uint64_t signature() const;

  /// Warns if a shuffle over `shards_at_once` (0 for all) would fetch whole shards again and again.
  void check_room_for(int shards_at_once) const;

 private:
  std::shared_ptr<storage::Cache> cache_;
  std::vector<std::string> class_names_;
  LabelRules label_rules_;
  std::vector<Shard> shards_;
};

}  // namespace tarmill::shards
