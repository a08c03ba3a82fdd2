#include "trainer/settings/train_settings.h"

#include <algorithm>

#include "common/recipe/recipe.h"
#include "common/shards/index.h"
#include "common/stream/data_settings.h"

namespace tarmill {
namespace {

Normalization read_normalization(const Setting& setting) {
  if (setting.is("imagenet"))
    return {.mean = {0.485, 0.456, 0.406}, .deviation = {0.229, 0.224, 0.225}};
  if (setting.value().kind != Value::Kind::map)
    setting.expected("imagenet or {mean: […], std: […]}");
  setting.declare("{mean: null, std: null}");
  Normalization result;
  for (std::size_t channel = 0; channel < 3; ++channel) {
    result.mean[channel] = setting.key("mean").items(3)[channel].number(0, 1);
    result.deviation[channel] = setting.key("std").items(3)[channel].number(1e-6, 1e6);
  }
  return result;
}

EngineSettings read_engine(const Setting& recipe, const StreamSettings& stream) {
  const Setting model = recipe.key("model");
  model.declare("{name: resnet18, classes: auto}",
                "{weights: null, init: default, freeze: none, ema: null, batch_norm: micro}");
  (void)recipe.key("precision")
      .choice(std::array<std::string_view, 2>{"auto", "fp32"}, {"bf16", "tf32"});
  const Setting reproducible = recipe.key("reproducible");
  if (reproducible.boolean() && stream.follows_ranks) {
    reproducible.refuse("does not go with batch.global: follow, where steps depend on the ranks.");
  }
  return {.model = read_model(model.key("name")),
          .classes = model.key("classes").integer_or_auto(1, kMaxLabel + 1).value_or(0),
          .objective = read_objective(recipe.key("objective")),
          .optimizer = read_optimizer(recipe.key("optimizer")),
          .normalization = read_normalization(recipe.key("augment").key("normalize")),
          .seed = stream.seed,
          .reproducible = reproducible.boolean()};
}

Quantity read_period(const Setting& setting) {
  const Quantity period = read_quantity(setting, "never");
  if (period.unit != Quantity::Unit::endless && period.value == 0)
    setting.expected("more than 0, or never");
  return period;
}

Timetable read_timetable(const Setting& recipe) {
  const Setting every = recipe.key("every");
  every.declare("{report: 10s, eval: 10min, checkpoint: 10min}");
  recipe.key("checkpoints").declare("{keep: 3, keep_every: never}");
  return {.length = read_quantity(recipe.key("length"), "forever"),
          .report = read_period(every.key("report")),
          .eval = read_period(every.key("eval")),
          .checkpoint = read_period(every.key("checkpoint")),
          .keep = read_period(recipe.key("checkpoints").key("keep_every"))};
}

std::optional<Quantity> read_eval_samples(const Setting& section) {
  section.declare("{samples: all}");
  const Setting samples = section.key("samples");
  if (samples.is("all")) return std::nullopt;
  const Quantity amount = read_amount(samples);
  if (amount.value == 0) samples.expected("more than 0, or all");
  return amount;
}

Patience read_patience(const Setting& section) {
  section.declare("{timeout: 10s, stall: 5min}");
  const Patience patience{.timeout = read_seconds(section.key("timeout")),
                          .stall = read_seconds(section.key("stall"))};
  if (patience.timeout < 0.1 || patience.timeout > 86400) {
    section.key("timeout").expected("a time from 100ms to 24h");
  }
  return patience;
}

Path read_run_folder(const Setting& recipe) {
  const Setting run = recipe.key("run");
  if (run.is_null()) run.set(Value::scalar("runs/" + recipe.key("model").key("name").text()));
  return expand_home(run.text());
}

}  // namespace

TrainSettings read_settings(Value& recipe) {
  const Setting root = open_recipe(recipe);
  const StreamSettings stream = read_stream(root);
  EngineSettings engine = read_engine(root, stream);
  return {.run = read_run_folder(root),
          .stream = stream,
          .max_bad = data_section(root).key("max_bad").number(0, 1),
          .engine = std::move(engine),
          .schedule = Schedule(root.key("schedule")),
          .timetable = read_timetable(root),
          .eval_samples = read_eval_samples(root.key("eval")),
          .checkpoints_kept = root.key("checkpoints").key("keep").small_integer(1, 1'000'000),
          .patience = read_patience(root.key("elastic"))};
}

void resolve_recipe(Value& recipe, const Datasets& datasets, int declared_ranks) {
  if (!datasets.train) throw UsageError("the loader has no data.train. Start it with one.");
  const DatasetInfo& train = *datasets.train;
  const Setting root(recipe);
  const StreamSettings stream = resolve_stream(root, train, declared_ranks);
  root.key("precision").resolve_auto("fp32");
  root.key("schedule")
      .key("reference_batch")
      .resolve_auto(std::to_string(stream.step_size(declared_ranks)));
  root.key("model").key("classes").resolve_auto(std::to_string(train.classes()));

  const int classes = read_settings(recipe).engine.classes;
  check_labels(train, classes, {});
  if (datasets.val) check_labels(*datasets.val, classes, train.class_names);
}

void check_labels(const DatasetInfo& dataset, int classes, const std::vector<std::string>& names) {
  if (dataset.top_label >= classes) {
    throw UsageError(
        "{}: '{}' has the label {}, and the model has {} classes, numbered from 0. Set "
        "model.classes to {} or more, or mend the labels.",
        dataset.top_label_shard, dataset.top_label_key, dataset.top_label, classes,
        dataset.top_label + 1);
  }
  const auto [ours, theirs] = std::ranges::mismatch(names, dataset.class_names);
  if (ours != names.end() && theirs != dataset.class_names.end()) {
    throw UsageError(
        "{}: label {} means '{}' here, and '{}' in the training set. Pack both splits "
        "with one command.",
        dataset.top_label_shard, ours - names.begin(), *theirs, *ours);
  }
}

}  // namespace tarmill
