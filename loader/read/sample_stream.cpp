#include "loader/read/sample_stream.h"

namespace tarmill::loader::read {

SampleStream::SampleStream(std::shared_ptr<const shards::Dataset> dataset, batch::Job job)
    : dataset_(std::move(dataset)),
      job_(std::move(job)),
      order_(dataset_->ends(), job_.seed, job_.shuffle) {
  if (is_shuffled()) dataset_->shard_set()->check_room_for(job_.shuffle.shards);
}

std::int64_t SampleStream::end() const {
  return is_shuffled() ? recipe::kMaxPosition : dataset_->size() * views_of_sample();
}

std::int64_t SampleStream::sample_at(std::int64_t position) const {
  return is_shuffled() ? order_.sample_at(position) : position / views_of_sample();
}

std::int64_t SampleStream::substitute_at(std::int64_t position, int attempt) const {
  // A shuffle by shards keeps only a few at hand, so the bad sample's own is tried first.
  constexpr int kAttemptsInOwnShard = 8;
  const auto [first, end] = job_.shuffle.shards > 0 && attempt < kAttemptsInOwnShard
                                ? dataset_->shard_around(sample_at(position))
                                : shards::Dataset::Range{.end = dataset_->size()};
  const RngKey key = RngKey(job_.seed, RngPurpose::substitute).fork(position).fork(attempt);
  return first + Random(key).below(end - first);
}

int SampleStream::views_left_at(std::int64_t position) const {
  return views_of_sample() - static_cast<int>(position % views_of_sample());
}

}  // namespace tarmill::loader::read
