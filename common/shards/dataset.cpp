#include "common/shards/dataset.h"

#include <algorithm>
#include <utility>

#include "common/base/log.h"
#include "common/base/text.h"
#include "common/shards/field_hint.h"
#include "common/shards/members.h"

namespace tarmill::shards {

Dataset::Dataset(const ShardNames& names, const ShardAccess& access, const Needs& needs)
    : Dataset(std::make_shared<const ShardSet>(names, access.for_needs(needs)), needs) {}

Dataset::Dataset(std::shared_ptr<const ShardSet> shards, Needs needs)
    : shard_set_(std::move(shards)), needs_(std::move(needs)) {
  CatalogueBuilder builder(needs_);
  for (const Shard& shard : shard_set_->shards()) {
    // The set owns the shard, so that copying a `SampleRef` counts no reference.
    const std::shared_ptr<const Shard> unowned(std::shared_ptr<void>(), &shard);
    builder.add(*kept_.emplace_back(
        std::make_shared<const SelectedShard>(unowned, needs_, shard_set_->label_rules())));
  }
  catalogue_ = std::move(builder).finish();
  catalogue_.info.class_names = shard_set_->class_names();
  if (size() == 0) throw_empty(shard_set_->shards(), skipped(), needs_);
  ends_ = ends_of(info().shards);
  judge_sizes();
  warn_of_gaps();
}

Dataset::Dataset(Catalogue catalogue, Needs needs, std::unique_ptr<LazyShards> shards,
                 std::shared_ptr<const SelectedShard> example)
    : lazy_(std::move(shards)),
      needs_(std::move(needs)),
      catalogue_(std::move(catalogue)),
      ends_(ends_of(info().shards)),
      kept_{std::move(example)} {
  judge_sizes();
  warn_of_gaps();
}

SampleRef Dataset::operator[](std::int64_t number) const {
  if (auto sample = find(number)) return *std::move(sample);
  const std::size_t shard = shard_of(number);
  return (*open(shard))[number - numbers_in(shard).first];
}

std::optional<SampleRef> Dataset::find(std::int64_t number) const {
  const std::size_t shard = shard_of(number);
  const std::int64_t number_in_shard = number - numbers_in(shard).first;
  if (!lazy_) return (*kept_[shard])[number_in_shard];
  const auto open = lazy_->find(shard);
  return open ? std::optional((*open)[number_in_shard]) : std::nullopt;
}

std::shared_ptr<const SelectedShard> Dataset::open(std::size_t shard,
                                                   const std::stop_token& stop) const {
  return lazy_ ? lazy_->open(shard, stop) : kept_[shard];
}

std::size_t Dataset::shard_of(std::int64_t number) const {
  return static_cast<std::size_t>(std::ranges::upper_bound(ends_, number) - ends_.begin());
}

std::uint64_t Dataset::needed_bytes(const SampleRef& sample) const {
  std::uint64_t bytes = 0;
  for (const auto* choices : {&needs_.required, &needs_.optional}) {
    for (const FieldChoice& choice : *choices) {
      const MemberRecord* const member = sample.find(choice);
      if (member != nullptr && member->size <= kMaxMemberBytes) bytes += member->size;
    }
  }
  return bytes;
}

void Dataset::judge_sizes() {
  constexpr std::int64_t kExamples = 15;
  std::int64_t seen = 0;
  for (const auto& shard : kept_) seen += shard->size();
  __uint128_t bytes = 0;
  std::int64_t before = 0;
  for (const auto& shard : kept_) {
    bytes += shard->needed_bytes();
    most_needed_bytes_ = std::max(most_needed_bytes_, shard->most_needed_bytes());
    const auto next_example = [&] { return seen * std::ssize(examples_) / kExamples - before; };
    while (std::ssize(examples_) < kExamples && next_example() < shard->size())
      examples_.push_back((*shard)[next_example()]);
    before += shard->size();
  }
  catalogue_.info.needed_bytes = static_cast<std::uint64_t>(
      bytes * static_cast<std::uint64_t>(size()) / static_cast<std::uint64_t>(seen));
}

void Dataset::warn_of_gaps() const {
  if (!skipped().counts.empty()) log::warning("{}.", skipped().description());
  for (std::size_t i = 0; i < ends_.size(); ++i) {
    if (info().shards[i].samples > 0) continue;
    log::warning("{}: has no usable sample.",
                 lazy_ ? info().shards[i].name : shards()[i].object->name());
  }
}

void Dataset::check_room_for(int shards_at_once) const {
  std::uint64_t total = 0;
  std::uint64_t largest = 0;
  storage::Cache* cache = nullptr;
  for (const auto& selected : kept_) {
    const Shard& shard = selected->shard();
    if (shard.copy_cache == nullptr) continue;
    cache = shard.copy_cache;
    total += shard.index.signature.size * (ends_.size() / kept_.size());
    largest = std::max(largest, shard.index.signature.size);
  }
  if (total == 0 || total <= cache->limit()) return;
  // While one group of shards is in use, the next is being prefetched.
  const std::uint64_t fitting = std::max<std::uint64_t>(cache->limit() / largest / 2, 1);
  if (shards_at_once > 0 && std::cmp_less_equal(shards_at_once, fitting)) return;
  log::warning(
      "these shards can only be fetched whole, and their {} do not fit in the cache's {}, so each "
      "will be fetched many times an epoch. Set data.shuffle.shards={}, or raise data.cache_size.",
      format_bytes(total), format_bytes(cache->limit()), fitting);
}

void throw_empty(std::span<const Shard> shards, const Skipped& skipped, const Needs& needs) {
  throw DataError("{}{}: the dataset is empty{}. {}{}",
                  shards.empty() ? "no shards" : shards.front().object->name(),
                  shards.size() > 1 ? " and the other shards" : "",
                  skipped.counts.empty() ? "" : ": " + skipped.description(),
                  needs == Needs::labelled_images()
                      ? "By default a sample needs an image and a label with one name, such as "
                        "x.jpg and x.cls; data.fields chooses others."
                      : "A sample needs the member of every output that has no default.",
                  field_hint(shards));
}

}  // namespace tarmill::shards
