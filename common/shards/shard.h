#pragma once

#include <memory>
#include <optional>
#include <string>

#include "common/shards/index_store.h"

namespace tarmill::shards {

struct Shard {
  std::unique_ptr<storage::Object> object;  // A plain tar, however it is stored.
  ShardIndex index;
  std::uint64_t version = 0;                     // Changes whenever the stored shard does.
  std::unique_ptr<storage::Object> seek_tables;  // The index file; null if it has no seek tables.
  bool has_remote_seek_tables = false;
  bool is_copied = false;                // Whether any read needs a copy of the whole shard.
  storage::Cache* copy_cache = nullptr;  // Where that copy is kept; null for a temporary file.
};

/// Opens a shard in steps, so that a dataset can finish one step for all its shards before the
/// next. A missing shard is thus reported before any long work, and that work is announced
/// before it starts.
class ShardOpener {
 public:
  ShardOpener(std::string name, std::unique_ptr<storage::Object> origin, ShardAccess access);

  /// Looks for a prepared or cached index that can be trusted. This step is quick.
  void look_for_index();

  /// The shard's size, if `finish` will have to fetch or unpack all of it, and otherwise empty. An
  /// unknown size is 0.
  [[nodiscard]] std::optional<std::uint64_t> bytes_for_first_pass() const;

  /// Whether that would be so with an empty cache.
  [[nodiscard]] bool is_costly_to_index() const;
  /// The size of the shard as it is stored; 0 if it is unknown.
  [[nodiscard]] std::uint64_t stored_size() const { return origin_->identity().size; }

  /// Whether `finish` will have to index the shard only because its index is narrow.
  [[nodiscard]] bool outgrew_its_index() const { return outgrew_its_index_ && !cached_; }

  [[nodiscard]] Shard finish() &&;

 private:
  [[nodiscard]] std::optional<ShardSignature> probe() const;
  [[nodiscard]] std::optional<ShardSignature> cached_probe(storage::Cache& cache) const;
  [[nodiscard]] bool suffices(const ShardIndex& index) const;
  /// Gives `index` the form in which it stays in memory.
  void settle(ShardIndex& index) const;
  void look_in_cache();
  [[nodiscard]] Shard open_and_index();
  [[nodiscard]] ShardIndex choose_index(ShardIndex scanned);

  std::string name_;
  std::unique_ptr<storage::Object> origin_;
  std::uint64_t identity_hash_;  // The origin's.
  ShardAccess access_;
  storage::Cache* byte_cache_ = nullptr;     // Caches the shard's bytes; may be null.
  std::optional<ShardSignature> signature_;  // Empty if the shard cannot be read in place.
  std::optional<PreparedIndex> prepared_;
  bool trusts_prepared_ = false;
  std::optional<ShardIndex> cached_;
  bool outgrew_its_index_ = false;
};

}  // namespace tarmill::shards
