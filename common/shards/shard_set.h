#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/shards/shard.h"
#include "common/shards/shard_finder.h"

/// Opening the shards that a `ShardFinder` found: all at once, one of them, or each in turn.
namespace tarmill::shards {

using ObjectOpener = std::function<std::unique_ptr<storage::Object>(
    const std::string&, const storage::StorageOptions&)>;

/// A list of open shards, with their indexes. Immutable, so any thread may use it.
class ShardSet {
 public:
  /// Opens and indexes the shards in parallel.
  ShardSet(const ShardNames& names, const ShardAccess& access,
           const ObjectOpener& open = storage::open_object);

  [[nodiscard]] const std::vector<Shard>& shards() const { return shards_; }
  /// A pointer that counts no reference, and so is valid only while the set is.
  [[nodiscard]] std::shared_ptr<const Shard> unowned(std::size_t shard) const {
    return {std::shared_ptr<void>(), &shards_[shard]};
  }
  [[nodiscard]] const std::vector<std::string>& class_names() const { return class_names_; }
  [[nodiscard]] LabelRules label_rules() const { return label_rules_; }
  [[nodiscard]] bool lists_all_members() const;

 private:
  std::vector<std::string> class_names_;
  LabelRules label_rules_;
  std::vector<Shard> shards_;
};

/// Takes the quick steps of opening one of the shards.
[[nodiscard]] ShardOpener prepare_to_open(const ShardNames& names, std::size_t shard,
                                          const ShardAccess& access);
[[nodiscard]] std::shared_ptr<const Shard> open_shard(const ShardNames& names, std::size_t shard,
                                                      const ShardAccess& access);

/// Calls `visit` with each shard in order, while a few of the next are being opened. `activity`
/// names the progress bar.
void visit_shards(const ShardNames& names, const ShardAccess& access, std::string_view activity,
                  const std::function<void(const std::shared_ptr<const Shard>&)>& visit);

/// Calls `work` with the number of each shard, several at once, and calls what it returns in order.
void work_on_shards(const ShardNames& names, std::string_view activity,
                    const std::function<std::function<void()>(std::size_t)>& work);
/// How many shards those two functions have under way.
[[nodiscard]] int shards_in_flight(const ShardNames& names);

/// Says that `shards` must be read whole, and how to avoid it. `shortcut` is the setting that would
/// let published counts stand in, as a command such as "set x=y"; empty if none would.
void announce_first_pass(std::int64_t shards, std::optional<std::uint64_t> bytes,
                         std::string_view shortcut);
/// Says so if a manifest decides where the labels come from.
void announce_alt_label(const ShardNames& names, const ShardAccess& access);

}  // namespace tarmill::shards
