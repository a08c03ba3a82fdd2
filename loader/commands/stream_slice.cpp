#include "loader/commands/stream_slice.h"

#include <deque>
#include <future>
#include <set>

#include "common/base/log.h"
#include "common/base/progress_bar.h"
#include "common/batch/stream_config.h"
#include "common/recipe/recipe.h"
#include "loader/server/served_datasets.h"

namespace tarmill::loader::commands {

StreamSlice::StreamSlice(recipe::Value recipe, shards::Split split, std::int64_t from,
                         std::optional<std::int64_t> count) {
  const recipe::Setting root = recipe::open_recipe(recipe);
  batch::StreamConfig stream = batch::read_stream(root);
  // The outputs are checked before any shard is looked for.
  (void)outputs::make_outputs({.split = split, .outputs = stream.outputs});
  server::ServedDatasets served(batch::read_data(root, split),
                                pipeline::PipelineOptions().index_memory(), {&split, 1});
  const shards::DatasetInfo dataset =
      served.describe(split, stream.outputs).value_or(shards::DatasetInfo());
  if (split == shards::Split::train) stream = batch::resolve_stream(root, dataset, 1);
  bound_job_ = served.bound_job(batch::encode_job(stream.job(split, dataset)));
  const std::int64_t end = bound_job_->stream().end();
  if (from >= end) throw UsageError("--from {}: the last position is {}.", from, end - 1);

  const bool can_batch = std::ranges::all_of(
      bound_job_->outputs(), [](const auto& output) { return output->keeps_its_shape(); });
  const int micro = can_batch ? stream.micro : 1;
  plan_ = {.first = from,
           .micro = micro,
           .stride = micro,
           .end = std::min(from + count.value_or(dataset.samples), end)};
}

void StreamSlice::for_each_batch(const pipeline::PipelineOptions& options,
                                 const std::function<void(const batch::Batch&)>& use) const {
  constexpr std::size_t kMaxInFlight = 3;
  pipeline::Pipeline pipeline(options);
  ProgressBar bar("drawing", static_cast<std::uint64_t>(plan_.end - plan_.first));
  std::deque<std::future<pipeline::Pipeline::Result>> in_flight;
  std::set<std::int64_t> reported_bad;
  for (std::int64_t asked = 0; plan_.at(asked).count > 0 || !in_flight.empty();
       in_flight.pop_front()) {
    for (; in_flight.size() < kMaxInFlight && plan_.at(asked).count > 0; ++asked) {
      const auto promise = std::make_shared<std::promise<pipeline::Pipeline::Result>>();
      in_flight.push_back(promise->get_future());
      pipeline.submit(bound_job_, plan_.at(asked), [promise](pipeline::Pipeline::Result result) {
        promise->set_value(std::move(result));
      });
    }
    const pipeline::Pipeline::Result result = in_flight.front().get();
    if (const auto* failure = std::get_if<std::exception_ptr>(&result))
      std::rethrow_exception(*failure);
    const auto& batch = std::get<batch::Batch>(result);
    use(batch);
    for (const batch::BadSample& bad : batch.bad) {
      if (reported_bad.insert(bad.sample).second) log::warning("{}", bad.description());
    }
    bar.advance(static_cast<std::uint64_t>(batch.count()));
  }
}

}  // namespace tarmill::loader::commands
