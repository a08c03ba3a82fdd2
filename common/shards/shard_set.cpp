#include "common/shards/shard_set.h"

#include <algorithm>
#include <array>
#include <utility>

#include "common/base/hash.h"
#include "common/base/log.h"
#include "common/base/open_files.h"
#include "common/base/parallel.h"
#include "common/base/progress_bar.h"
#include "common/base/text.h"
#include "common/storage/location.h"

namespace tarmill::shards {
namespace {

void announce_new_indexes(const std::vector<std::optional<ShardOpener>>& openers) {
  const auto count = std::ranges::count_if(
      openers, [](const auto& opener) { return opener && opener->outgrew_its_index(); });
  if (count == 0) return;
  log::info(
      "building a new index for {}, since the old one lists only labelled images. To keep new "
      "indexes with the shards, run shardtool index.",
      count_of(count, "shard"));
}

void announce_first_pass(const std::vector<std::optional<ShardOpener>>& openers) {
  std::int64_t count = 0;
  std::uint64_t bytes = 0;
  bool all_known = true;
  for (const auto& opener : openers) {
    if (const auto size = opener ? opener->bytes_for_first_pass() : std::nullopt) {
      ++count;
      bytes += *size;
      all_known = all_known && *size > 0;
    }
  }
  if (count == 0) return;
  log::info(
      "a first pass must read {} with no index: {}. To avoid it, run shardtool index --out FOLDER "
      "where they are near, and set data.index=FOLDER.",
      count_of(count, "shard"),
      all_known ? fmt::format("{} bytes ({})", bytes, format_bytes(bytes))
                : "all their bytes, of which no count is known");
}

ShardAccess access_to(const std::string& shard, const ShardNames& names, ShardAccess access) {
  if (access.label_rules != LabelRules::first)
    access.fields = names.fields_of(shard, access.fields);
  return access;
}

void announce_alt_label(const ShardNames& names, const ShardAccess& access) {
  if (names.alt_labels.empty() || !access.fields.label.empty()) return;
  const std::string& key = names.alt_labels.begin()->second;
  if (access.label_rules == LabelRules::first) {
    log::warning("{} gives '{}' as the alt_label, which data.fields.rules=1 ignores.",
                 kManifestName, key);
  } else {
    log::info("labels come from json:{}, the alt_label in {}", key, kManifestName);
  }
}

std::vector<Shard> open_shards(const ShardNames& names, const ShardAccess& access,
                               const ShardSet::Opener& open) {
  constexpr int kRequestsInFlight = 64;
  const std::size_t count = names.shards.size();
  const int request_threads = affordable_transfers(
      std::ranges::all_of(names.shards, storage::is_local) ? file_threads() : kRequestsInFlight);
  std::vector<std::optional<ShardOpener>> openers(count);
  for_each_in_parallel(count, request_threads, [&](std::size_t i) {
    const std::string& name = names.shards[i];
    openers[i].emplace(name, open(name, access.storage), access_to(name, names, access));
  });
  for_each_in_parallel(count, request_threads,
                       [&](std::size_t i) { openers[i].value().look_for_index(); });
  announce_alt_label(names, access);
  announce_new_indexes(openers);
  announce_first_pass(openers);

  std::vector<Shard> shards(count);
  ProgressBar bar("indexing", count);
  for_each_in_parallel(count, affordable_transfers(file_threads()), [&](std::size_t i) {
    shards[i] = std::exchange(openers[i], {}).value().finish();
    bar.advance();
  });
  return shards;
}

}  // namespace

ShardSet::ShardSet(const ShardNames& names, const ShardAccess& access, const Opener& open)
    : cache_(access.cache),
      class_names_(names.classes),
      label_rules_(access.label_rules),
      shards_(open_shards(names, access, open)) {}

bool ShardSet::lists_all_members() const {
  return std::ranges::all_of(shards_,
                             [](const Shard& shard) { return shard.index.lists_all_members; });
}

std::uint64_t ShardSet::signature() const {
  std::uint64_t hash = 0;
  for (const Shard& shard : shards_) {
    const std::array facts{shard.index.signature.size, shard.index.signature.probe};
    hash = hash_bytes(bytes_of<std::uint64_t>(facts), hash);
  }
  return hash | 1U;
}

void ShardSet::check_room_for(int shards_at_once) const {
  std::uint64_t total = 0;
  std::uint64_t largest = 0;
  for (const Shard& shard : shards_) {
    const std::uint64_t size = shard.is_copied ? shard.index.signature.size : 0;
    total += size;
    largest = std::max(largest, size);
  }
  if (total == 0 || !cache_ || cache_->folder() == nullptr) return;
  // While one group of shards is in use, the next is being prefetched.
  const std::uint64_t fitting = std::max<std::uint64_t>(cache_->limit() / largest / 2, 1);
  if (total <= cache_->limit() ||
      (shards_at_once > 0 && std::cmp_less_equal(shards_at_once, fitting)))
    return;
  log::warning(
      "these shards can only be fetched whole, and their {} do not fit in the cache's {}, so each "
      "will be fetched many times an epoch. Set data.shuffle.shards={}, or raise data.cache_size.",
      format_bytes(total), format_bytes(cache_->limit()), fitting);
}

}  // namespace tarmill::shards
