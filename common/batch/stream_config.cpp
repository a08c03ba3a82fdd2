#include "common/batch/stream_config.h"

#include <limits>

#include "common/augment/chain.h"
#include "common/batch/data_config.h"

namespace tarmill::batch {
namespace {

constexpr int kDefaultRunLength = 16;
// A dataset with fewer samples stays in the page cache, so long reads would gain nothing.
constexpr std::int64_t kSmallDataset = 100'000;

augment::Chain chain_from(recipe::Value stages) { return augment::Chain(recipe::Setting(stages)); }

void require_sets(const recipe::Setting& recipe, const StreamConfig& stream,
                  const shards::DatasetInfo& train) {
  if (train.reinforcement_fingerprint == 0) {
    recipe.key("objective")
        .key("name")
        .refuse(
            "the loader has no reinforcement sets. Start it with 'objective={name: dr, sets: "
            "[FOLDER]}'.");
  }
  if (const image::Size size = train.reinforcement_size;
      stream.sizes(shards::Split::train) != std::vector{size}) {
    recipe.key("augment").key("train").refuse(fmt::format(
        "its images share batches with the stored views, so it must always give their size, "
        "[{}, {}]. End its crops with one of that size.",
        size.height, size.width));
  }
}

}  // namespace

std::vector<image::Size> StreamConfig::sizes(shards::Split split) const {
  return chain_from(stages[split]).sizes();
}

Job StreamConfig::job(shards::Split split, const shards::DatasetInfo& dataset) const {
  Job job{.split = split,
          .fingerprint = dataset.fingerprint,
          .seed = seed,
          .stages = stages[split],
          .outputs = outputs};
  if (split == shards::Split::train) {
    job.shuffle = {.run = run.value_or(1), .width = width.value_or(1), .shards = shards};
    job.layout = shards > 0 ? dataset.layout : 0;
    if (!outputs.is_null() || chain_from(stages.train).is_progressive()) job.step = step_size(1);
    if (replay_chance)
      job.sets = {.fingerprint = dataset.reinforcement_fingerprint, .chance = *replay_chance};
  }
  return job;
}

StreamConfig read_stream(const recipe::Setting& recipe) {
  const recipe::Setting shuffle = data_section(recipe).key("shuffle");
  const recipe::Setting batch = recipe.key("batch");
  batch.declare("{micro: 128, global: auto}");
  const recipe::Setting global = batch.key("global");

  StreamConfig config{
      .seed = static_cast<std::uint64_t>(
          recipe.key("seed").integer(0, std::numeric_limits<std::int64_t>::max())),
      .micro = batch.key("micro").small_integer(1, kMaxMicroBatch),
      .global = global.is("follow") ? std::nullopt : global.integer_or_auto(1, kMaxGlobalBatch),
      .follows_ranks = global.is("follow"),
      .run = shuffle.key("run").integer_or_auto(1, kMaxRunLength),
      .width = shuffle.key("width").integer_or_auto(1, kMaxGlobalBatch),
      .shards = read_shards_at_once(data_section(recipe)),
      .outputs = read_outputs(data_section(recipe))};
  if (config.global && *config.global % config.micro != 0) {
    global.expected(fmt::format("a multiple of batch.micro, which is {}", config.micro));
  }

  if (replays_views(recipe.value())) {
    config.replay_chance = recipe.key("objective").key("p", "1").number(0, 1);
  }

  const recipe::Setting augment = recipe.key("augment");
  augment.declare(
      "{train: [{random_resized_crop: {size: 224}}, flip],"
      " val: [{resize: {size: 256}}, {center_crop: {size: 224}}], normalize: imagenet,"
      " mix: []}");
  for (const shards::Split split : shards::kSplits) {
    const recipe::Setting stages = augment.key(name_of(split));
    if (augment::Chain(stages).is_progressive() && split == shards::Split::val) {
      stages.refuse("sizes cannot change with the samples seen here. Give each stage one size.");
    }
    config.stages[split] = stages.value();
  }
  return config;
}

StreamConfig resolve_stream(const recipe::Setting& recipe, const shards::DatasetInfo& train,
                            int ranks) {
  const StreamConfig stream = read_stream(recipe);
  if (stream.replay_chance) require_sets(recipe, stream, train);
  const std::string global = std::to_string(stream.step_size(ranks));
  const bool uniform = train.samples < kSmallDataset || train.sorted_by_class;
  const recipe::Setting shuffle = recipe.key("data").key("shuffle");
  recipe.key("batch").key("global").resolve_auto(global);
  shuffle.key("width").resolve_auto(global);
  shuffle.key("run").resolve_auto(std::to_string(uniform ? 1 : kDefaultRunLength));
  const recipe::Setting counts = recipe.key("data").key("counts");
  counts.resolve_auto(train.is_counted ? "true" : "false");
  if (counts.boolean() != train.is_counted) {
    counts.refuse(
        fmt::format("it is {0} in this run, and the loader numbers its samples the other way. "
                    "Start the loader with data.counts={0}.",
                    counts.boolean()));
  }
  return read_stream(recipe);
}

}  // namespace tarmill::batch
