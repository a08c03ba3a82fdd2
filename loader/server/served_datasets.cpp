#include "loader/server/served_datasets.h"

#include <algorithm>

#include "common/base/text.h"
#include "common/shards/published_counts.h"

namespace tarmill::loader::server {

ServedDatasets::ServedDatasets(batch::DataConfig data, std::uint64_t index_memory,
                               std::span<const shards::Split> splits) {
  data.access.index_memory = std::make_shared<shards::IndexMemory>(index_memory);
  const shards::Needs needs = outputs::needs_of(data.outputs);
  if (!data.sets.empty() && !data.outputs.is_null())
    throw UsageError("data.outputs: reinforcement sets have outputs of their own. Leave one out.");
  // A reinforcement set is checked against every shard.
  shards::OpeningRules rules = data.sets.empty() ? data.opening : shards::OpeningRules();
  for (const shards::Split split : splits) {
    if (data.sources[split].empty()) continue;
    splits_[split] = std::make_unique<ServedSplit>(data.find(split), needs, rules);
    const bool is_counted = splits_[split]->own()->info().is_counted;
    if (split == shards::Split::train && rules.counts == true && !is_counted) {
      throw UsageError(
          "data.counts: not every shard of data.train has a count in {}{}. Copy those files too, "
          "or set data.counts=false.",
          shards::kCountFiles,
          selection::are_plain(data.sources.train)
              ? ""
              : ", and a filtered or balanced source cannot use them");
    }
    rules.counts = is_counted;  // Validation follows training.
  }
  if (splits_.train && !data.sets.empty()) {
    reinforcement::require_one_even_source(splits_.train->own()->info());
    sets_ = std::make_shared<const reinforcement::SetMixture>(data.sets, *splits_.train->own(),
                                                              data.access);
  }
}

bool ServedDatasets::is_ready(shards::Split split, const recipe::Value& outputs) {
  return !splits_[split] || splits_[split]->is_ready(outputs::needs_of(outputs));
}

bool ServedDatasets::is_ready(const std::string& job) {
  if (cached(job)) return true;
  const batch::Job decoded = batch::decode_job(job);
  return is_ready(decoded.split, decoded.outputs);
}

std::optional<shards::DatasetInfo> ServedDatasets::describe(shards::Split split,
                                                            const recipe::Value& outputs) {
  if (!splits_[split]) return std::nullopt;
  constexpr std::size_t kMaxListedShards = 20'000;
  const auto dataset = splits_[split]->dataset(outputs::needs_of(outputs));
  shards::DatasetInfo info = dataset->info();
  if (dataset->is_lazy() && info.shards.size() > kMaxListedShards) info.shards.clear();
  if (split == shards::Split::train && sets_) {
    info.reinforcement_fingerprint = sets_->fingerprint();
    info.reinforcement_classes = sets_->classes();
    info.reinforcement_size = sets_->size();
  }
  return info;
}

std::shared_ptr<const outputs::BoundJob> ServedDatasets::cached(const std::string& job) {
  const auto known =
      std::ranges::find(bound_jobs_, job, [](const auto& entry) -> auto& { return entry.first; });
  if (known == bound_jobs_.end()) return nullptr;
  bound_jobs_.splice(bound_jobs_.begin(), bound_jobs_, known);
  return known->second;
}

std::shared_ptr<const outputs::BoundJob> ServedDatasets::bound_job(const std::string& job) {
  constexpr std::size_t kMaxBoundJobs = 256;
  if (auto known = cached(job)) return known;

  batch::Job decoded = batch::decode_job(job);
  const auto& split = splits_[decoded.split];
  const auto served = split ? split->dataset(outputs::needs_of(decoded.outputs)) : nullptr;
  if (!served || served->info().fingerprint != decoded.fingerprint) {
    throw UsageError(
        "this loader's data.{} is {}, and the job is for {}. Start the loader on the "
        "same shards as the run.",
        name_of(decoded.split),
        served ? "the dataset " + format_hash(served->info().fingerprint) : "not set",
        format_hash(decoded.fingerprint));
  }
  if (decoded.depends_on_layout() && decoded.layout != served->info().layout) {
    throw UsageError(
        "this loader's samples are cut into other shards than the run's, and {} on that. Start it "
        "on the same shards.",
        decoded.views.count > 0 ? "the views depend"
                                : "with data.shuffle.shards the order depends");
  }
  if (decoded.views.count > 0 && served->info().is_counted)
    throw UsageError(
        "views are made only of indexed shards. Start the loader with data.counts=false.");
  const std::uint64_t job_sets = decoded.sets.fingerprint;
  if (job_sets != 0 && (!sets_ || sets_->fingerprint() != job_sets)) {
    throw UsageError(
        "this loader's reinforcement sets are {}, and the job is for {}. Start the loader with the "
        "run's objective.",
        sets_ ? format_hash(sets_->fingerprint()) : "not set", format_hash(job_sets));
  }
  bound_jobs_.emplace_front(job, std::make_shared<const outputs::BoundJob>(
                                     served, std::move(decoded), job_sets != 0 ? sets_ : nullptr));
  if (bound_jobs_.size() > kMaxBoundJobs) bound_jobs_.pop_back();
  return bound_jobs_.front().second;
}

}  // namespace tarmill::loader::server
