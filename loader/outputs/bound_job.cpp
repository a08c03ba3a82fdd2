#include "loader/outputs/bound_job.h"

namespace tarmill::loader::outputs {

BoundJob::BoundJob(std::shared_ptr<const shards::Dataset> dataset, batch::Job job,
                   std::shared_ptr<const reinforcement::SetMixture> sets)
    : stream_(std::move(dataset), std::move(job)),
      outputs_(make_outputs(stream_.job(), std::move(sets))) {}

std::size_t BoundJob::stored_bytes() const {
  std::size_t bytes = stream_.dataset().mean_needed_bytes();
  for (const auto& output : outputs_) bytes += output->further_stored_bytes(stream_.dataset());
  return bytes;
}

std::size_t BoundJob::sample_bytes(std::int64_t first) const {
  constexpr std::size_t kBookkeeping = 256;
  std::size_t bytes = kBookkeeping + stored_bytes();
  for (const auto& output : outputs_) bytes += output->output_bytes(stream_, first);
  return bytes;
}

void BoundJob::locate(read::EncodedSample& sample) const {
  if (sample.stored.is_missing()) return;
  for (const auto& output : outputs_) output->locate(stream_, sample);
}

void BoundJob::locate_rest(read::EncodedSample& sample) const {
  for (const auto& output : outputs_) output->locate_rest(stream_, sample);
}

}  // namespace tarmill::loader::outputs
