#include "common/stream/stream_settings.h"

#include <limits>

#include "common/augment/chain.h"
#include "common/stream/data_settings.h"

namespace tarmill {
namespace {

constexpr int kDefaultRunLength = 16;
// Below this a dataset stays in the page cache, and long reads would buy nothing.
constexpr std::int64_t kSmallDataset = 100'000;

void resolve_auto(const Setting& setting, std::int64_t value) {
  if (setting.is("auto")) setting.set(Value::scalar(std::to_string(value)));
}

}  // namespace

Job StreamSettings::job(Split split, const DatasetInfo& dataset) const {
  Job job{.split = split, .fingerprint = dataset.fingerprint, .seed = seed, .stages = stages[split]};
  if (split == Split::train) job.shuffle = {.run = run.value_or(1), .width = width.value_or(1)};
  return job;
}

StreamSettings read_stream(const Setting& recipe) {
  const Setting shuffle = data_section(recipe).key("shuffle");
  const Setting batch = recipe.key("batch");
  batch.declare("{micro: 128, global: auto}");
  const Setting global = batch.key("global");
  if (global.is("follow")) global.refuse("follow is not yet supported. Give a number, or auto.");

  StreamSettings settings{
      .seed = static_cast<std::uint64_t>(
          recipe.key("seed").integer(0, std::numeric_limits<std::int64_t>::max())),
      .micro = batch.key("micro").small_integer(1, kMaxMicroBatch),
      .global = global.integer_or_auto(1, kMaxGlobalBatch),
      .run = shuffle.key("run").integer_or_auto(1, kMaxRunLength),
      .width = shuffle.key("width").integer_or_auto(1, kMaxGlobalBatch)};
  if (settings.global && *settings.global % settings.micro != 0) {
    global.expected(fmt::format("a multiple of batch.micro, which is {}", settings.micro));
  }

  const Setting augment = recipe.key("augment");
  augment.declare(
      "{train: [{random_resized_crop: {size: 224}}, flip],"
      " val: [{resize: {size: 256}}, {center_crop: {size: 224}}], normalize: imagenet}",
      "{mix: []}");
  for (const Split split : kSplits) {
    const Setting stages = augment.key(name_of(split));
    const Chain checked(stages);
    settings.stages[split] = stages.value();
  }
  return settings;
}

StreamSettings resolve_stream(const Setting& recipe, const DatasetInfo& train, int ranks) {
  const StreamSettings given = read_stream(recipe);
  const std::int64_t global = given.global.value_or(given.micro * ranks);
  const bool uniform = train.samples < kSmallDataset || train.sorted_by_class;
  const Setting shuffle = recipe.key("data").key("shuffle");
  resolve_auto(recipe.key("batch").key("global"), global);
  resolve_auto(shuffle.key("width"), global);
  resolve_auto(shuffle.key("run"), uniform ? 1 : kDefaultRunLength);
  return read_stream(recipe);
}

}  // namespace tarmill
