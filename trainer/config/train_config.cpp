#include "trainer/config/train_config.h"

#include <algorithm>

#include "common/batch/data_config.h"
#include "common/recipe/recipe.h"
#include "common/storage/location.h"

namespace tarmill::trainer::config {
namespace {

recipe::Quantity read_period(const recipe::Setting& setting) {
  const recipe::Quantity period = recipe::read_quantity(setting, "never");
  if (period.unit != recipe::Quantity::Unit::endless && period.value == 0)
    setting.expected("more than 0, or never");
  return period;
}

Intervals read_intervals(const recipe::Setting& recipe) {
  const recipe::Setting every = recipe.key("every");
  every.declare("{report: 10s, eval: 10min, checkpoint: 10min, layers: never}");
  const recipe::Quantity layers = read_period(every.key("layers"));
  if (layers.unit == recipe::Quantity::Unit::seconds)
    every.key("layers").expected("an amount, or never");
  recipe.key("checkpoints")
      .declare("{keep: 3, keep_every: never, best: auto, mirror: null, grace: 1min}");
  recipe.key("stop").declare("{patience: null}");
  const recipe::Setting patience = recipe.key("stop").key("patience");
  return {.length = recipe::read_quantity(recipe.key("length"), "forever"),
          .report = read_period(every.key("report")),
          .eval = read_period(every.key("eval")),
          .checkpoint = read_period(every.key("checkpoint")),
          .keep = read_period(recipe.key("checkpoints").key("keep_every")),
          .layers = layers,
          .patience = patience.is_null() ? std::nullopt
                                         : std::optional(patience.small_integer(1, 1'000'000))};
}

BestBy read_best_by(const recipe::Setting& best, bool is_multi_label) {
  if (best.is("auto")) return is_multi_label ? BestBy::map : BestBy::top1;
  return static_cast<BestBy>(best.choice(kBestByNames));
}

// These conflicts matter only to training, and some show only once the shards are known.
void refuse_what_cannot_train(const recipe::Setting& recipe, const TrainConfig& config,
                              const Datasets& datasets) {
  if (config.engine.model.is_multi_label && !config.engine.objective.takes_label_lists) {
    recipe.key("objective")
        .key("name")
        .refuse(
            "takes one label for each image, and these shards have lists. Set objective.name=bce.");
  }
  if (!config.engine.model.is_multi_label && config.best_by == BestBy::map) {
    recipe.key("checkpoints")
        .key("best")
        .refuse(
            "map is for lists of labels, and these shards have one for each image. Take top1 or "
            "loss.");
  }
  if (!config.intervals.patience) return;
  const recipe::Setting patience = recipe.key("stop").key("patience");
  if (!datasets.val || config.intervals.eval.unit == recipe::Quantity::Unit::endless)
    patience.refuse("counts evaluations, and this run has none. Set data.val and every.eval.");
  if (config.engine.reproducible && !config.intervals.eval.is_amount()) {
    patience.refuse(
        "would end a reproducible run by the clock. Give every.eval as an amount, such as 1ep.");
  }
}

std::optional<recipe::Quantity> read_eval_samples(const recipe::Setting& section) {
  section.declare("{samples: all}");
  const recipe::Setting samples = section.key("samples");
  if (samples.is("all")) return std::nullopt;
  const recipe::Quantity amount = recipe::read_amount(samples);
  if (amount.value == 0) samples.expected("more than 0, or all");
  return amount;
}

distributed::Timeouts read_timeouts(const recipe::Setting& section) {
  section.declare("{timeout: 10s, stall: 5min}");
  const distributed::Timeouts timeouts{.timeout = recipe::read_seconds(section.key("timeout")),
                                       .stall = recipe::read_seconds(section.key("stall"))};
  if (timeouts.timeout < 0.1 || timeouts.timeout > 86400) {
    section.key("timeout").expected("a time from 100ms to 24h");
  }
  return timeouts;
}

std::optional<MirrorConfig> read_mirror(const recipe::Setting& recipe) {
  // A supervisor gives its last rank five minutes.
  constexpr double kLongestGrace = 240;
  const recipe::Setting grace = recipe.key("checkpoints").key("grace");
  const double grace_seconds = recipe::read_seconds(grace);
  if (grace_seconds > kLongestGrace) grace.expected("a time of up to 4min");
  const recipe::Setting mirror = recipe.key("checkpoints").key("mirror");
  if (mirror.is_null()) return std::nullopt;
  const std::string& name = mirror.text();
  if (name.empty() || !(name.starts_with("s3://") || storage::is_local(name)))
    mirror.refuse("a mirror is a folder, or s3://BUCKET/PATH.");
  const recipe::Setting data = batch::data_section(recipe);
  return MirrorConfig{.name = name,
                      .grace_seconds = grace_seconds,
                      .storage = {.timeout_seconds = recipe::read_seconds(data.key("timeout")),
                                  .patience_seconds = recipe::read_seconds(data.key("patience"))}};
}

Path read_run_folder(const recipe::Setting& recipe) {
  const recipe::Setting run = recipe.key("run");
  const Path model = recipe.key("model").key("name").text();
  if (run.is_null()) run.set(recipe::Value::scalar("runs" / model.stem()));
  // A URL is refused where a run starts, and not here: a stored recipe may hold one.
  return storage::is_local(run.text()) ? storage::local_path(run.text()) : run.text();
}

}  // namespace

TrainConfig read_config(recipe::Value& recipe) {
  const recipe::Setting root = recipe::open_recipe(recipe);
  // The objective comes first, because the stream depends on which keys it declares.
  const objectives::ObjectiveConfig objective = objectives::read_objective(root.key("objective"));
  const batch::StreamConfig stream = batch::read_stream(root);
  if (const recipe::Setting outputs = batch::data_section(root).key("outputs");
      !outputs.is_null()) {
    outputs.refuse(
        "the trainer takes an image and a label, which data.fields chooses. Outputs are for "
        "tarmill.Loader and tarmill-loader.");
  }
  engine::EngineConfig engine = read_engine(root, stream, objective);
  auto teachers =
      engine.objective.has_teachers ? read_teachers(root) : std::vector<TeacherConfig>();
  const bool is_multi_label = engine.model.is_multi_label;
  return {.run = read_run_folder(root),
          .stream = stream,
          .max_bad = batch::data_section(root).key("max_bad").number(0, 1),
          .storage_patience = recipe::read_seconds(batch::data_section(root).key("patience")),
          .engine = std::move(engine),
          .first_weights = read_weights_source(root.key("model"), root),
          .teachers = std::move(teachers),
          .lr_schedule = optim::LrSchedule(root.key("schedule")),
          .intervals = read_intervals(root),
          .eval_samples = read_eval_samples(root.key("eval")),
          .checkpoints_kept = root.key("checkpoints").key("keep").small_integer(1, 1'000'000),
          .best_by = read_best_by(root.key("checkpoints").key("best"), is_multi_label),
          .mirror = read_mirror(root),
          .timeouts = read_timeouts(root.key("elastic"))};
}

void resolve_recipe(recipe::Value& recipe, const Datasets& datasets, int declared_ranks,
                    tensor::Device device) {
  if (!datasets.train) throw UsageError("the loader has no data.train. Start it with one.");
  const shards::DatasetInfo& train = *datasets.train;
  const recipe::Setting root(recipe);
  const batch::StreamConfig stream = batch::resolve_stream(root, train, declared_ranks);
  const recipe::Setting precision = root.key("precision");
  const auto requested = static_cast<tensor::Precision>(precision.choice(tensor::kPrecisionNames));
  precision.set(
      recipe::Value::scalar(std::string(name_of(tensor::precision_on(device, requested)))));
  optim::resolve_horizon(root.key("schedule"), root.key("length"));
  root.key("schedule")
      .key("reference_batch")
      .resolve_auto(std::to_string(stream.step_size(declared_ranks)));
  const recipe::Setting model_classes = root.key("model").key("classes");
  if (model_classes.is("auto") && train.is_counted && train.class_names.empty()) {
    model_classes.refuse(
        "the shards' published counts do not tell it. Give the number of classes, or set "
        "data.counts=false.");
  }
  if (model_classes.is("auto") && train.class_names.empty() && !stream.outputs.is_null())
    model_classes.refuse("lists of labels do not tell it. Give the number of classes.");
  model_classes.resolve_auto(std::to_string(train.classes()));

  const TrainConfig config = read_config(recipe);
  refuse_what_cannot_train(root, config, datasets);
  const engine::EngineConfig& engine = config.engine;
  const int classes = engine.model.classes;
  if (engine.objective.has_stored_targets && train.reinforcement_fingerprint != 0 &&
      train.reinforcement_classes != classes) {
    throw UsageError(
        "objective.sets: their teacher had {} classes, and the model has {}. Set model.classes to "
        "that, or make a set for these classes.",
        train.reinforcement_classes, classes);
  }
  check_labels(train, classes, {});
  if (datasets.val) check_labels(*datasets.val, classes, train.class_names);
}

void check_labels(const shards::DatasetInfo& dataset, int classes,
                  const std::vector<std::string>& names) {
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

}  // namespace tarmill::trainer::config
