#include "common/shards/shard.h"

#include <algorithm>
#include <array>

#include "common/base/hash.h"
#include "common/shards/copied_shard.h"
#include "common/shards/scan.h"
#include "common/shards/seek_tables.h"
#include "common/storage/cached_object.h"
#include "common/storage/decompress.h"
#include "common/storage/location.h"
#include "common/storage/secrets.h"

namespace tarmill::shards {

ShardOpener::ShardOpener(std::string name, std::unique_ptr<storage::Object> origin,
                         ShardAccess access)
    : name_(std::move(name)),
      origin_(std::move(origin)),
      identity_hash_(origin_->identity().hash()),
      access_(std::move(access)) {
  if (!storage::is_local(name_) || access_.cache_mounts) byte_cache_ = access_.usable_cache();
  // Before any other shard of the dataset looks for room.
  if (byte_cache_ != nullptr) byte_cache_->claim(identity_hash_);
}

void ShardOpener::look_for_index() {
  if (!access_.copies_remote_shards || storage::is_local(name_))
    signature_ = byte_cache_ != nullptr ? cached_probe(*byte_cache_) : probe();
  prepared_ = find_prepared_index(name_, signature_, access_);
  // The signature covers only a shard's ends. A local shard that is newer than its index was copied
  // or was edited, and its headers and labels tell which. Remote times are not compared, because
  // uploads end in any order.
  outgrew_its_index_ = prepared_ && !suffices(prepared_->index);
  trusts_prepared_ = prepared_ && !outgrew_its_index_ &&
                     (!storage::is_local(name_) || !storage::is_local(prepared_->name) ||
                      origin_->identity().modified_ns <= prepared_->modified_ns);
  if (!trusts_prepared_) look_in_cache();
  // A dataset's openers hold all their indexes at once.
  if (prepared_ && trusts_prepared_ && signature_) settle(prepared_->index);
  if (cached_ && signature_ && !prepared_) settle(*cached_);
}

void ShardOpener::settle(ShardIndex& index) const {
  if (access_.members == Members::labelled_images && index.lists_all_members) {
    require_whole_samples(storage::without_secrets(name_), index, Needs::labelled_images());
    index = narrowed(index, access_.label_rules);
  }
  if (access_.index_memory)
    access_.index_memory->admit(index, identity_hash_, access_.usable_cache());
}

// A narrow index with no sample cannot even say what the shard holds.
bool ShardOpener::suffices(const ShardIndex& index) const {
  return index.lists_all_members || (access_.members != Members::all && !index.samples.empty());
}

void ShardOpener::look_in_cache() {
  cached_ = find_cached_index(*origin_, signature_, access_);
  if (!cached_) return;
  // A stored narrow index follows label rules 1. The samples must not depend on a machine's cache.
  const bool may_lack_labels =
      access_.label_rules != LabelRules::first && !cached_->skipped.empty();
  if (signature_ && cached_->signature != *signature_) {
    access_.cache->remove(cached_index_entry(*origin_, access_.fields));
    cached_.reset();
  } else if (!suffices(*cached_) || may_lack_labels) {
    outgrew_its_index_ = true;
    cached_.reset();
  }
}

std::optional<std::uint64_t> ShardOpener::bytes_for_first_pass() const {
  return is_costly_to_index() && !cached_ ? std::optional(stored_size()) : std::nullopt;
}

bool ShardOpener::is_costly_to_index() const {
  return !trusts_prepared_ && !(storage::is_local(name_) && signature_);
}

Shard ShardOpener::finish() && {
  Shard shard = open_and_index();
  shard.version = identity_hash_;
  settle(shard.index);
  if (prepared_ && shard.index.has_seek_tables()) {
    shard.has_remote_seek_tables = !storage::is_local(prepared_->name);
    shard.seek_tables = as_seek_table_source(std::move(prepared_->file));
  }
  return shard;
}

Shard ShardOpener::open_and_index() {
  if (!signature_) {
    if (storage::Cache* const cache = access_.usable_cache()) cache->claim(identity_hash_);
    auto copied = std::make_unique<CopiedShard>(std::move(origin_), access_);
    const auto scanned = [&] { return cached_ ? *std::move(cached_) : copied->build_index(); };
    ShardIndex index =
        prepared_ && trusts_prepared_ ? std::move(prepared_->index) : choose_index(scanned());
    copied->expect(index);
    return {.object = std::move(copied),
            .index = std::move(index),
            .is_copied = true,
            .copy_cache = access_.usable_cache()};
  }
  Shard shard{.object = byte_cache_ != nullptr
                            ? storage::through_cache(std::move(origin_), access_.cache)
                            : std::move(origin_)};
  if (prepared_ && trusts_prepared_) {
    shard.index = std::move(prepared_->index);
    return shard;
  }
  // One long read costs less than a request for each header, and leaves the shard in the cache.
  const ScanOptions scan{
      .depth = storage::is_local(name_) ? ScanDepth::labels : ScanDepth::checksums,
      .fields = access_.fields,
      .on_progress = [&](std::uint64_t /*bytes*/) {
        if (access_.storage.stop.stop_requested()) throw Cancelled();
      }};
  shard.index =
      choose_index(cached_ ? *std::move(cached_) : build_index_once(*shard.object, access_, [&] {
        return scan_shard(*shard.object, scan);
      }));
  return shard;
}

// A prepared index knows more than a scan, so it is used if they agree.
ShardIndex ShardOpener::choose_index(ShardIndex scanned) {
  if (!prepared_) return scanned;
  if (!indexes_agree(prepared_->index, scanned)) {
    warn_index_not_used(prepared_->name, "its shard has changed");
  } else if (suffices(prepared_->index)) {
    return std::move(prepared_->index);
  } else {
    adopt_seek_tables(scanned, prepared_->index);
  }
  return scanned;
}

std::optional<ShardSignature> ShardOpener::probe() const {
  if (!origin_->has_ranges()) return std::nullopt;
  const Bytes head = storage::read_start(*origin_, ShardSignature::kHeadBytes);
  if (storage::is_compressed(head) || !origin_->has_ranges()) return std::nullopt;
  return signature_of(*origin_, head);
}

// Like `probe`, but keeps the result in the cache, so that a start with a warm cache
// fetches nothing.
std::optional<ShardSignature> ShardOpener::cached_probe(storage::Cache& cache) const {
  if (!origin_->has_ranges()) return std::nullopt;
  const storage::CacheEntry entry{.kind = storage::CacheEntry::Kind::signature,
                                  .object = identity_hash_};
  // The entry holds whether the shard can be read in place, its probe, and a checksum.
  std::array<std::uint64_t, 3> note{};
  const std::span bytes(reinterpret_cast<std::uint8_t*>(note.data()), sizeof(note));
  const auto checksum = [&] { return hash_bytes(bytes.first(16), entry.object); };
  if (const auto file = cache.find(entry)) (void)file->read_up_to(0, bytes);
  if (note[2] != checksum()) {
    const auto found = probe();
    note = {found ? 1U : 0U, found.value_or(ShardSignature()).probe};
    note[2] = checksum();
    cache.keep(entry, bytes);
  }
  if (note[0] == 0) return std::nullopt;
  return ShardSignature{.size = origin_->identity().size, .probe = note[1]};
}

}  // namespace tarmill::shards
