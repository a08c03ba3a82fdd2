#include "common/shards/open_lazily.h"

#include <algorithm>
#include <utility>

#include "common/base/log.h"
#include "common/base/text.h"
#include "common/shards/catalogue_store.h"
#include "common/shards/published_counts.h"
#include "common/storage/secrets.h"

namespace tarmill::shards {
namespace {

/// Opens the shards of a lazy dataset, and holds each to what the catalogue says of it.
struct CataloguedOpener {
  ShardNames names;
  ShardAccess access;
  Needs needs;
  std::vector<ShardSummary> expected;
  std::optional<std::string> catalogue;  // The file's name; empty for published counts.
  std::optional<storage::CacheEntry> cache_entry;
  std::vector<SampleSet> chosen;  // These two are as in a `Selection`, or else empty.
  std::vector<std::uint64_t> versions;

  SelectedShard operator()(std::size_t number, const std::stop_token& stop) const {
    SelectedShard shard = open_unchecked(number, stop);
    const std::int64_t count = expected[number].samples;
    if (!catalogue) {
      if (shard.size() != count) warn_of_wrong_count(shard, count);
      return shard;
    }
    const std::uint64_t before = number == 0 ? 0 : expected[number - 1].fingerprint;
    if (shard.size() == count && (versions.empty() || shard.shard().version == versions[number]) &&
        fingerprint_after(before, shard, needs) == expected[number].fingerprint) {
      return shard;
    }
    if (cache_entry && access.usable_cache() != nullptr) access.cache->remove(*cache_entry);
    throw StaleCatalogue(
        "{}: has changed since {} was made. {}", shard.shard().object->name(), *catalogue,
        cache_entry ? "Run the same command again, which makes another."
                    : "Run shardtool index on all the shards, or delete that file.");
  }

  [[nodiscard]] SelectedShard open_unchecked(std::size_t number,
                                             const std::stop_token& stop) const {
    ShardAccess stoppable = access;
    if (stop.stop_possible()) stoppable.storage.stop = stop;
    return {open_shard(names, number, stoppable), needs, access.label_rules,
            chosen.empty() ? nullptr : &chosen[number]};
  }

  static void warn_of_wrong_count(const SelectedShard& shard, std::int64_t count) {
    log::warning(
        "{}: has {}, and its published count is {}, so {}{}. For exact epochs, set "
        "data.counts=false.",
        shard.shard().object->name(), count_of(shard.size(), "usable sample"), count,
        shard.size() > count ? "the rest are left out" : "the missing ones count as bad",
        shard.skipped().counts.empty() ? "" : "; " + shard.skipped().description());
  }
};

std::shared_ptr<const Dataset> lazy_dataset(Catalogue catalogue, CataloguedOpener opener) {
  const std::vector<ShardSummary>& summaries = catalogue.info.shards;
  const Needs needs = opener.needs;
  catalogue.info.class_names = opener.names.classes;
  opener.expected = summaries;
  auto shards = std::make_unique<LazyShards>(summaries.size(), std::move(opener));
  const auto first = std::ranges::find_if(summaries, &ShardSummary::samples);
  auto example = shards->open(static_cast<std::size_t>(first - summaries.begin()), {});
  if (example->size() == 0) throw_empty({&example->shard(), 1}, example->skipped(), needs);
  if (catalogue.info.is_counted) judge_labels_by(*example, needs, catalogue.info);
  return std::make_shared<const Dataset>(std::move(catalogue), needs, std::move(shards),
                                         std::move(example));
}

/// The ways to open a lazy dataset. Each returns null if it does not apply.
class LazyOpening {
 public:
  LazyOpening(const ShardNames& names, const ShardAccess& access, const Needs& needs,
              int shards_at_once)
      : opener_{.names = names, .access = access.for_needs(needs), .needs = needs},
        store_(opener_.names, opener_.access, opener_.needs) {
    ShardOpener first = prepare_to_open(names, 0, opener_.access);
    is_costly_ = first.is_costly_to_index();
    announce_alt_label(names, access);
    // Indexing reads all of a shard, and a whole copy is then at hand until its group is done.
    storage::Cache* const cache = access.usable_cache();
    const auto at_hand = 3 * static_cast<std::uint64_t>(std::max(shards_at_once, 1));
    opener_.access.copies_remote_shards =
        is_costly_ && cache != nullptr && first.stored_size() <= cache->limit() / at_hand;
  }

  /// Whether the shards would have to be fetched whole to be indexed, going by the first.
  [[nodiscard]] bool is_costly() const { return is_costly_; }

  [[nodiscard]] std::shared_ptr<const Dataset> by_prepared_catalogue() const {
    try {
      auto found = store_.prepared();
      return found ? assemble(std::move(found->catalogue), found->name) : nullptr;
    } catch (const StaleCatalogue& stale) {
      log::warning("{}", stale.what());
      return nullptr;
    }
  }

  [[nodiscard]] std::shared_ptr<const Dataset> by_counts() const {
    const auto counts = published_counts(opener_.names, opener_.access);
    if (!counts || std::ranges::max(*counts) == 0) return nullptr;
    return assemble(catalogue_of_counts(opener_.names.shards, *counts), {});
  }

  [[nodiscard]] std::shared_ptr<const Dataset> by_cached_catalogue() const {
    try {
      auto found = store_.cached();
      return found ? assemble(std::move(found->catalogue), found->name, store_.cache_entry())
                   : nullptr;
    } catch (const StaleCatalogue&) {
      return nullptr;
    }
  }

  /// `shortcut` is as for `announce_first_pass`.
  [[nodiscard]] std::shared_ptr<const Dataset> by_first_pass(std::string_view shortcut) const {
    const auto lock = store_.lock();
    if (auto dataset = by_cached_catalogue()) return dataset;
    if (is_costly_) announce_first_pass(std::ssize(opener_.names.shards), {}, shortcut);
    CatalogueBuilder builder(opener_.needs);
    visit_shards(opener_.names, opener_.access, "indexing",
                 [&](const std::shared_ptr<const Shard>& shard) {
                   builder.add({shard, opener_.needs, opener_.access.label_rules});
                 });
    Catalogue catalogue = std::move(builder).finish();
    if (catalogue.info.samples == 0)
      throw_empty({&opener_.open_unchecked(0, {}).shard(), 1}, catalogue.skipped, opener_.needs);
    store_.keep(catalogue);
    return assemble(std::move(catalogue), "the dataset's catalogue", store_.cache_entry());
  }

 private:
  [[nodiscard]] std::shared_ptr<const Dataset> assemble(
      Catalogue catalogue, std::optional<std::string> name,
      std::optional<storage::CacheEntry> cache_entry = {}) const {
    CataloguedOpener opener = opener_;
    opener.catalogue = std::move(name);
    opener.cache_entry = cache_entry;
    return lazy_dataset(std::move(catalogue), std::move(opener));
  }

  CataloguedOpener opener_;
  CatalogueStore store_;
  bool is_costly_ = false;
};

}  // namespace

std::shared_ptr<const Dataset> open_lazily(const ShardNames& names, const ShardAccess& access,
                                           const Needs& needs, const OpeningRules& rules) {
  const LazyOpening opening(names, access, needs, rules.shards_at_once);
  if (auto dataset = rules.counts == true ? opening.by_counts() : nullptr) return dataset;
  if (auto dataset = opening.by_prepared_catalogue()) return dataset;
  std::string_view shortcut;
  if (!rules.counts && opening.is_costly()) {
    if (!rules.needs_classes || !names.classes.empty()) {
      if (auto dataset = opening.by_counts()) return dataset;
    } else if (seems_counted(names, access)) {
      shortcut = "set model.classes";
    }
  }
  return opening.by_first_pass(shortcut);
}

std::shared_ptr<const Dataset> open_lazily(const ShardNames& names, const ShardAccess& access,
                                           const Needs& needs, Selection selection,
                                           const storage::CacheEntry& entry) {
  announce_alt_label(names, access);
  return lazy_dataset(std::move(selection.catalogue), {.names = names,
                                                       .access = access.for_needs(needs),
                                                       .needs = needs,
                                                       .catalogue = "the selection",
                                                       .cache_entry = entry,
                                                       .chosen = std::move(selection.chosen),
                                                       .versions = std::move(selection.versions)});
}

}  // namespace tarmill::shards
