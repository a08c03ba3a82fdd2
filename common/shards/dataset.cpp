#include "common/shards/dataset.h"

#include <algorithm>
#include <utility>

#include "common/base/log.h"
#include "common/base/text.h"
#include "common/shards/field_hint.h"
#include "common/shards/label_advice.h"
#include "common/shards/members.h"

namespace tarmill::shards {

Dataset::Dataset(const ShardNames& names, const ShardAccess& access, const Needs& needs)
    : Dataset(std::make_shared<const ShardSet>(names, access.for_needs(needs)), needs) {}

Dataset::Dataset(std::shared_ptr<const ShardSet> shards, Needs needs, std::vector<SampleSet> chosen)
    : needs_(std::move(needs)) {
  Source& source = sources_.emplace_back(Source{.set = std::move(shards)});
  CatalogueBuilder builder(needs_);
  for (std::size_t i = 0; i < source.set->shards().size(); ++i) {
    // Each set is freed as the shard makes its own, so that the two are never held for all shards.
    const auto own = chosen.empty() ? std::nullopt : std::optional(std::move(chosen[i]));
    builder.add(*source.kept.emplace_back(std::make_shared<const SelectedShard>(
        source.set->unowned(i), needs_, source.set->label_rules(), own ? &*own : nullptr)));
  }
  catalogue_ = std::move(builder).finish();
  catalogue_.info.class_names = source.set->class_names();
  if (size() == 0) throw_empty(this->shards(), skipped(), needs_);
  finish_source();
}

Dataset::Dataset(Catalogue catalogue, Needs needs, std::unique_ptr<LazyShards> shards,
                 std::shared_ptr<const SelectedShard> example)
    : needs_(std::move(needs)), catalogue_(std::move(catalogue)) {
  sources_.push_back({.lazy = std::move(shards), .kept = {std::move(example)}});
  finish_source();
}

Dataset::Dataset(Catalogue catalogue, std::span<const Ingredient> ingredients)
    : needs_(ingredients.front().dataset->needs()),
      catalogue_(std::move(catalogue)),
      ends_(ends_of(info().shards)) {
  std::size_t shards = 0;
  for (const auto& [dataset, labels, sampling] : ingredients) {
    Source& source = sources_.emplace_back(dataset->sources_.front());
    source.first_shard = std::exchange(shards, shards + source.shard_count);
    source.labels = labels;
    source.sampling = sampling;
    std::ranges::copy(dataset->examples_, std::back_inserter(examples_));
    most_needed_bytes_ = std::max(most_needed_bytes_, dataset->most_needed_bytes_);
  }
}

void Dataset::finish_source() {
  ends_ = ends_of(info().shards);
  sources_.front().shard_count = ends_.size();
  judge_sizes();
  warn_of_gaps();
}

std::vector<std::size_t> Dataset::lazy_sources() const {
  std::vector<std::size_t> lazy;
  for (std::size_t i = 0; i < sources_.size(); ++i) {
    if (sources_[i].lazy) lazy.push_back(i);
  }
  return lazy;
}

std::vector<order::MixSource> Dataset::sources_to_mix() const {
  std::vector<order::MixSource> sources;
  sources.reserve(sources_.size());
  for (const Source& source : sources_) {
    sources.push_back(
        {.ends = ends_of(std::span(info().shards).subspan(source.first_shard, source.shard_count)),
         .sampling = source.sampling});
  }
  return sources;
}

SampleRef Dataset::operator[](std::int64_t number) const {
  if (auto sample = find(number)) return *std::move(sample);
  const std::size_t shard = shard_of(number);
  return sample_in(*open(shard), shard, number);
}

std::optional<SampleRef> Dataset::find(std::int64_t number) const {
  const std::size_t shard = shard_of(number);
  const Source& source = sources_[source_of(shard)];
  if (!source.lazy) return sample_in(*source.kept[shard - source.first_shard], shard, number);
  const auto open = source.lazy->find(shard - source.first_shard);
  return open ? std::optional(sample_in(*open, shard, number)) : std::nullopt;
}

SampleRef Dataset::sample_in(const SelectedShard& open, std::size_t shard,
                             std::int64_t number) const {
  SampleRef sample = open[number - numbers_in(shard).first];
  sample.new_labels = sources_[source_of(shard)].labels;
  return sample;
}

std::shared_ptr<const SelectedShard> Dataset::open(std::size_t shard,
                                                   const std::stop_token& stop) const {
  const Source& source = sources_[source_of(shard)];
  shard -= source.first_shard;
  return source.lazy ? source.lazy->open(shard, stop) : source.kept[shard];
}

std::size_t Dataset::source_of(std::size_t shard) const {
  const auto next = std::ranges::upper_bound(sources_, shard, {}, &Source::first_shard);
  return static_cast<std::size_t>(next - sources_.begin()) - 1;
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
  const auto& kept = sources_.front().kept;
  std::int64_t seen = 0;
  for (const auto& shard : kept) seen += shard->size();
  __uint128_t bytes = 0;
  std::int64_t before = 0;
  for (const auto& shard : kept) {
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
  if (!skipped().counts.empty()) {
    log::warning("{}.{}", skipped().description(),
                 needs_.label && !is_lazy() ? label_advice(shards()) : "");
  }
  if (sources_.front().kept.front()->is_selection()) return;
  for (std::size_t i = 0; i < ends_.size(); ++i) {
    if (info().shards[i].samples > 0) continue;
    log::warning("{}: has no usable sample.",
                 is_lazy() ? info().shards[i].name : shards()[i].object->name());
  }
}

void Dataset::check_room_for(int shards_at_once) const {
  std::uint64_t total = 0;
  std::uint64_t one_of_each = 0;  // The largest shard of each source.
  bool is_balanced = false;
  storage::Cache* cache = nullptr;
  for (const Source& source : sources_) {
    std::uint64_t largest = 0;
    for (const auto& selected : source.kept) {
      const Shard& shard = selected->shard();
      if (shard.copy_cache == nullptr) continue;
      cache = shard.copy_cache;
      total += shard.index.signature.size * (source.shard_count / source.kept.size());
      largest = std::max(largest, shard.index.signature.size);
      is_balanced = is_balanced || source.sampling.classes;
    }
    one_of_each += largest;
  }
  if (total == 0 || total <= cache->limit()) return;
  // While one group of shards is in use, the next is being prefetched.
  const std::uint64_t fitting = std::max<std::uint64_t>(cache->limit() / one_of_each / 2, 1);
  if (!is_balanced && shards_at_once > 0 && std::cmp_less_equal(shards_at_once, fitting)) return;
  log::warning(
      "these shards can only be fetched whole, and their {} do not fit in the cache's {}, so each "
      "will be fetched many times an epoch. {}, or raise data.cache_size.",
      format_bytes(total), format_bytes(cache->limit()),
      is_balanced ? "Leave balance out" : fmt::format("Set data.shuffle.shards={}", fitting));
}

void throw_empty(std::span<const Shard> shards, const Skipped& skipped, const Needs& needs) {
  std::string advice = needs.label ? label_advice(shards) : "";
  if (advice.empty()) {
    advice = needs == Needs::labelled_images()
                 ? " By default a sample needs an image and a label with one name, such as x.jpg "
                   "and x.cls; data.fields chooses others."
                 : " A sample needs the member of every output that has no default.";
  }
  throw DataError("{}{}: the dataset is empty{}.{}{}",
                  shards.empty() ? "no shards" : shards.front().object->name(),
                  shards.size() > 1 ? " and the other shards" : "",
                  skipped.counts.empty() ? "" : ": " + skipped.description(), advice,
                  field_hint(shards));
}

}  // namespace tarmill::shards
