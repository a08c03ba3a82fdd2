#include "trainer/checkpoint/stored_model.h"

#include <algorithm>

#include "common/recipe/yaml.h"
#include "trainer/checkpoint/checkpoint_directory.h"
#include "trainer/checkpoint/hub_weights.h"
#include "trainer/weights/weight_file.h"

namespace tarmill::trainer::checkpoint {
namespace {

// Copies the tensors under `prefix`, so that the rest of the checkpoint can be freed.
weights::Snapshot part_of(const weights::Snapshot& state, std::string_view prefix) {
  const weights::Snapshot shared = state.under(prefix);
  weights::Snapshot part = weights::Snapshot::allocate(shared.entries());
  for (const weights::Snapshot::Entry& entry : part.entries()) {
    const std::size_t from = shared.find(entry.name)->offset;
    std::ranges::copy(state.data().subspan(from, entry.size()),
                      part.data().subspan(entry.offset).begin());
  }
  return part;
}

StoredModel model_in(const Checkpoint& checkpoint, const Path& file, config::Which which) {
  const config::ResolvedConfig& resolved = checkpoint.progress.config;
  StoredModel stored{
      .file = file,
      .weights = part_of(checkpoint.snapshot,
                         which == config::Which::ema ? engine::kEmaPrefix : weights::kModelPrefix),
      .recipe = recipe::parse_yaml(resolved.recipe, "the run's recipe"),
      .class_names = resolved.class_names};
  if (stored.weights.entries().empty()) {
    throw UsageError("{}: holds no EMA weights, as it was trained without model.ema.",
                     file.string());
  }
  return stored;
}

StoredModel model_of_run(const Path& run, config::Which which) {
  const CheckpointDirectory checkpoints(run);
  const Checkpoint newest = load_checkpoint(run);
  const std::int64_t last = newest.progress.task_schedule.samples;
  const auto chosen =
      which == config::Which::best ? best_checkpoint(checkpoints.list(), newest.progress) : last;
  if (!chosen) {
    throw UsageError("{}: has no checkpoint that was evaluated. Take its last weights instead.",
                     run.string());
  }
  const Path file = checkpoints.path(*chosen);
  return model_in(chosen == last ? newest : load_checkpoint(file), file, which);
}

StoredModel described_model(const config::WeightsSource& source) {
  weights::Snapshot weights =
      source.is_on_hub() ? read_hub_weights(source) : weights::read_weights(source.path);
  auto [recipe, class_names] = describe_weights(source);
  return {.file = source.path,
          .weights = std::move(weights),
          .recipe = std::move(recipe),
          .class_names = std::move(class_names)};
}

}  // namespace

runners::TrainedModel StoredModel::as(runners::ModelConfig model, int usual_classes) const {
  if (model.classes == 0) {
    const runners::ModelFacts facts = runners::describe_model(model.choice);
    const weights::Snapshot::Entry* head = weights.find(facts.head + ".weight");
    const bool tells = head != nullptr && !head->shape.empty();
    model.classes =
        tells ? static_cast<int>(head->shape[0]) : facts.classes.value_or(usual_classes);
  }
  return {
      .source = file, .model = std::move(model), .weights = weights, .class_names = class_names};
}

StoredModel load_stored_model(const config::WeightsSource& source) {
  if (source.is_on_hub()) return described_model(source);
  if (!path_exists(source.path)) {
    throw UsageError(
        "{}: there are no such weights. Name a run folder, a checkpoint or a file of weights, and "
        "train that run first if it is still to come.",
        source.path.string());
  }
  const Path& path = source.path;
  const config::Which which = source.which;
  if (is_folder(path)) return model_of_run(path, which);
  const bool is_bare = !is_checkpoint(path);
  if (which == config::Which::best || (which == config::Which::ema && is_bare)) {
    throw UsageError("{}: has no {} weights to choose. Name a run folder, or leave the choice out.",
                     path.string(), config::kWhichNames[static_cast<std::size_t>(which)]);
  }
  if (is_bare) return described_model(source);
  return model_in(load_checkpoint(path), path, which);
}

}  // namespace tarmill::trainer::checkpoint
