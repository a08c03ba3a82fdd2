#include "common/selection/sources.h"

#include <algorithm>

#include "common/base/hash.h"
#include "common/selection/mix.h"

namespace tarmill::selection {
namespace {

// Weight and balance choose no sample, so changing them keeps the cached selection.
std::uint64_t hash_of_filter(const FoundSource& source) {
  Source filter = source.spec;
  filter.balance = 0;
  filter.weight.reset();
  ByteWriter out;
  out.put_text(filter.rules() + source.lists.hashes());
  for (const std::string& name : source.names.classes) out.put_text(name);
  return hash_bytes(out.view());
}

std::shared_ptr<const shards::Dataset> apply_to_open_shards(
    shards::Selection selection, const std::shared_ptr<const shards::ShardSet>& open,
    const shards::Needs& needs) {
  std::shared_ptr<const shards::Dataset> dataset;
  if (std::ranges::equal(open->shards(), selection.versions, {}, &shards::Shard::version))
    dataset = std::make_shared<const shards::Dataset>(open, needs, std::move(selection.chosen));
  if (dataset && dataset->info().fingerprint == selection.catalogue.info.fingerprint)
    return dataset;
  throw shards::StaleCatalogue(
      "{} and the other shards: they or their indexes changed while samples were selected. Run "
      "shardtool index on them, and try again.",
      open->shards().front().object->name());
}

void warn_of_default_weights(std::span<const FoundSource> sources) {
  const auto has_weight = [](const FoundSource& source) {
    return source.spec.weight.value_or(0) > 0;
  };
  if (std::ranges::none_of(sources, has_weight)) return;
  for (const FoundSource& source : sources) {
    if (source.spec.weight) continue;
    log::warning("{}: has no weight where others have one, so its weight is its number of samples.",
                 source.name());
  }
}

}  // namespace

Sources::Sources(std::vector<FoundSource> sources, shards::ShardAccess access,
                 const JoinedClasses& joined)
    : sources_(std::move(sources)),
      access_(std::move(access)),
      joins_classes_(joined.has_value()),
      classes_{.names = joined.value_or(std::vector<std::string>())} {
  for (const FoundSource& source : sources_)
    classes_.add(source.name(), source.names.classes, joins_classes_);
  warn_of_default_weights(sources_);
}

std::shared_ptr<const shards::Dataset> Sources::open(const shards::Needs& needs,
                                                     shards::OpeningRules rules) {
  // Left to each source, the choice could differ between them, and a run could not record it.
  if (sources_.size() > 1) rules.counts = rules.counts.value_or(false);
  std::vector<std::shared_ptr<const shards::Dataset>> datasets;
  for (const FoundSource& source : sources_) {
    datasets.push_back(open_one(source, needs, rules));
    if (joins_classes_ && source.names.classes.empty() && !classes_.names.empty() &&
        datasets.back()->info().top_label >= 0) {
      throw UsageError(
          "{}: has labels, and no class names to join them by. List those as \"classes\" in an "
          "_info.json beside the shards.",
          source.name());
    }
  }
  const bool is_plain = sources_.size() == 1 && are_plain({&sources_.front().spec, 1}) &&
                        classes_.names == sources_.front().names.classes;
  return is_plain ? datasets.front() : mix(sources_, datasets, classes_);
}

std::shared_ptr<const shards::ShardSet> Sources::open_shards(const FoundSource& source,
                                                             shards::Members members) {
  const std::scoped_lock lock(mutex_);
  auto& open = open_[source.names.shards];
  if (!open || (members == shards::Members::all && !open->lists_all_members())) {
    shards::ShardAccess access = access_;
    access.members = members;
    open = std::make_shared<const shards::ShardSet>(source.names, access);
  }
  return open;
}

std::shared_ptr<const shards::Dataset> Sources::open_one(const FoundSource& source,
                                                         const shards::Needs& needs,
                                                         shards::OpeningRules rules) {
  const Source& spec = source.spec;
  // Published counts say nothing of which samples pass, or of their classes.
  if (spec.is_filtered() || spec.balance > 0) rules.counts = false;
  bool is_lazy = rules.are_lazy_for(source.names.shards.size());
  if (is_lazy && spec.balance > 0) {
    log::info("{}: balance draws from all its shards at once, whatever data.shuffle.shards is.",
              source.name());
    is_lazy = false;
  }
  const auto open = is_lazy ? nullptr : open_shards(source, access_.for_needs(needs).members);
  if (spec.is_filtered()) return open_selection(source, needs, open);
  return is_lazy ? shards::open_lazily(source.names, access_, needs, rules)
                 : std::make_shared<const shards::Dataset>(open, needs);
}

std::shared_ptr<const shards::Dataset> Sources::open_selection(
    const FoundSource& source, const shards::Needs& needs,
    const std::shared_ptr<const shards::ShardSet>& open) const {
  const SelectionStore store(source.names, access_, needs, hash_of_filter(source));
  const auto use = [&](NotedSelection noted) {
    auto dataset = open ? apply_to_open_shards(std::move(noted.selection), open, needs)
                        : shards::open_lazily(source.names, access_, needs,
                                              std::move(noted.selection), store.entry());
    for (const Note& note : noted.notes)
      log::write(note.level, fmt::format("{}: {}", source.name(), note.text));
    return dataset;
  };
  const auto use_cached = [&]() -> std::shared_ptr<const shards::Dataset> {
    try {
      auto cached = store.load();
      return cached ? use(*std::move(cached)) : nullptr;
    } catch (const shards::StaleCatalogue&) {
      return nullptr;
    }
  };
  if (auto dataset = use_cached()) return dataset;
  const auto lock = store.lock();
  if (auto dataset = use_cached()) return dataset;
  NotedSelection noted = work_out_selection(source, access_, needs, open.get());
  store.keep(noted);
  return use(std::move(noted));
}

std::vector<FoundSource> find_sources(std::span<const Source> sources, shards::Split split,
                                      shards::ShardFinder& finder,
                                      const storage::StorageOptions& storage) {
  std::vector<FoundSource> found;
  for (const Source& source : sources)
    found.emplace_back(source, finder.find(source.shards, split), storage);
  return found;
}

}  // namespace tarmill::selection
