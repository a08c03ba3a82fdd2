#include "loader/read/sample_stream.h"

namespace tarmill::loader::read {

SampleStream::SampleStream(std::shared_ptr<const shards::Dataset> dataset, batch::Job job)
    : dataset_(std::move(dataset)),
      job_(std::move(job)),
      order_(dataset_->sources_to_mix(), job_.seed, job_.shuffle),
      lazy_sources_(dataset_->lazy_sources()) {
  if (!is_shuffled() && dataset_->is_lazy()) lazy_sources_ = {0};
  if (is_shuffled()) dataset_->check_room_for(job_.shuffle.shards);
}

std::int64_t SampleStream::end() const {
  return is_shuffled() ? recipe::kMaxPosition : dataset_->size() * views_of_sample();
}

std::int64_t SampleStream::sample_at(std::int64_t position) const {
  return is_shuffled() ? order_.sample_at(position) : position / views_of_sample();
}

order::ShardGroup SampleStream::group_at(std::size_t source, std::int64_t draw) const {
  if (is_shuffled()) return order_.group_at(source, draw);
  // A view's mixing partner may be in any shard.
  constexpr std::size_t kStoredGroup = 2;
  const std::size_t count = dataset_->ends().size();
  const std::size_t size = job_.views.count > 0 ? count : kStoredGroup;
  const std::size_t first = dataset_->shard_of(sample_at(draw)) / size * size;
  const std::size_t end = std::min(first + size, count);
  order::ShardGroup group{.first = dataset_->numbers_in(first).first * views_of_sample(),
                          .end = dataset_->numbers_in(end - 1).end * views_of_sample()};
  for (std::size_t shard = first; shard < end; ++shard) group.shards.push_back(shard);
  return group;
}

int SampleStream::views_left_at(std::int64_t position) const {
  return views_of_sample() - static_cast<int>(position % views_of_sample());
}

}  // namespace tarmill::loader::read
