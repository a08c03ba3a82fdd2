#include "trainer/config/model_sections.h"

#include "common/batch/data_config.h"
#include "common/shards/members.h"

namespace tarmill::trainer::config {
namespace {

constexpr std::array<std::string_view, 5> kInitNames{"default", "xavier_uniform", "xavier_normal",
                                                     "kaiming_uniform", "kaiming_normal"};

augment::Normalization read_normalization(const recipe::Setting& setting) {
  if (setting.is("imagenet")) return augment::kImageNetNormalization;
  if (setting.value().kind != recipe::Value::Kind::map)
    setting.expected("imagenet or {mean: […], std: […]}");
  setting.declare("{mean: null, std: null}");
  augment::Normalization result;
  for (std::size_t channel = 0; channel < 3; ++channel) {
    result.mean[channel] = setting.key("mean").items(3)[channel].number(0, 1);
    result.deviation[channel] = setting.key("std").items(3)[channel].number(1e-6, 1e6);
  }
  return result;
}

bool is_second_of(const recipe::Setting& setting, std::string_view first, std::string_view second) {
  return setting.choice(std::array{first, second}) == 1;
}

std::optional<double> read_ema_decay(const recipe::Setting& ema) {
  if (ema.is_null() || ema.is("none")) return std::nullopt;
  if (ema.is_scalar()) return ema.number(0, 1);
  ema.declare("{decay: 0.9999}");
  return ema.key("decay").number(0, 1);
}

void refuse_what_files_cannot_serve(const recipe::Setting& recipe,
                                    const engine::EngineConfig& config) {
  const runners::ModelChoice::Kind kind = config.model.choice.kind;
  const recipe::Setting model = recipe.key("model");
  if (kind == runners::ModelChoice::Kind::native) return;
  constexpr std::string_view kNativeOnly = "needs one of the models that tarmill models lists.";
  if (config.model.quantizer) recipe.key("quantize").refuse(kNativeOnly);
  if (config.global_batch_norm) model.key("batch_norm").refuse(kNativeOnly);
  if (config.variant.drop_path) model.key("drop_path").refuse(kNativeOnly);
  if (config.variant.zero_init_residual) model.key("zero_init_residual").refuse(kNativeOnly);
  if (kind == runners::ModelChoice::Kind::script) return;
  constexpr std::string_view kNotCompiled =
      "a compiled step cannot serve this. Make the model a .pt file instead.";
  if (config.frozen_backbone) model.key("freeze").refuse(kNotCompiled);
  if (const std::string& key = config.objective.key_beyond_cross_entropy; !key.empty())
    recipe.key("objective").key(key).refuse(kNotCompiled);
  if (config.sizes.train.size() > 1) recipe.key("augment").key("train").refuse(kNotCompiled);
}

void refuse_conflicts(const recipe::Setting& recipe, const engine::EngineConfig& config,
                      bool follows_ranks) {
  const recipe::Setting reproducible = recipe.key("reproducible");
  if (config.reproducible && follows_ranks) {
    reproducible.refuse("does not go with batch.global: follow, where steps depend on the ranks.");
  }
  if (config.reproducible && config.global_batch_norm) {
    reproducible.refuse(
        "does not go with model.batch_norm: global, whose sums depend on the ranks. Raise "
        "batch.micro to batch.global instead.");
  }
  if (config.objective.has_stored_targets && !config.mixing.empty()) {
    recipe.key("augment").key("mix").refuse(
        "would spoil the stored targets of objective dr. Leave it out, and make the set with "
        "reinforce.preset: mixing.");
  }
  refuse_what_files_cannot_serve(recipe, config);
}

TeacherConfig read_teacher(const recipe::Setting& entry, const recipe::Setting& recipe) {
  if (entry.is_scalar()) {
    const bool is_model = entry.text().ends_with(".pt") || entry.text().ends_with(".pt2");
    recipe::Value whole;
    whole.put(is_model ? "model" : "weights", entry.value());
    entry.set(whole);
  }
  entry.declare("{weights: null, which: last, model: null, size: null, normalize: null}");
  TeacherConfig teacher{.weights = read_weights_source(entry, recipe)};
  if (const recipe::Setting model = entry.key("model"); !model.is_null())
    teacher.model = runners::read_model_choice(model);
  teacher.size = objectives::read_input_size(entry.key("size"));
  if (const recipe::Setting normalize = entry.key("normalize"); !normalize.is_null()) {
    teacher.normalization = read_normalization(normalize);
  }
  if (!teacher.weights && (!teacher.model || teacher.model->native != nullptr)) {
    entry.key("weights").expected("a run folder, a checkpoint or a file of weights");
  }
  return teacher;
}

}  // namespace

engine::EngineConfig read_engine(const recipe::Setting& recipe, const batch::StreamConfig& stream,
                                 const objectives::ObjectiveConfig& objective) {
  const recipe::Setting model = recipe.key("model");
  model.declare(
      "{name: resnet18, classes: auto, weights: null, which: last, init: default, freeze: none,"
      " ema: null, batch_norm: micro, drop_path: null, zero_init_residual: false}");
  const recipe::Setting drop_path = model.key("drop_path");
  const recipe::Setting augment = recipe.key("augment");
  engine::EngineConfig config{
      .model = {.choice = runners::read_model_choice(model.key("name")),
                .classes =
                    model.key("classes").integer_or_auto(1, shards::kMaxLabel + 1).value_or(0),
                .quantizer = runners::read_quantizer(recipe.key("quantize")),
                .normalization = read_normalization(augment.key("normalize")),
                .is_multi_label = !batch::read_label_lists(batch::data_section(recipe)).empty()},
      .init = static_cast<runners::WeightInit>(model.key("init").choice(kInitNames)),
      .variant = {.drop_path =
                      drop_path.is_null() ? std::nullopt : std::optional(drop_path.number(0, 0.99)),
                  .zero_init_residual = model.key("zero_init_residual").boolean()},
      .frozen_backbone = is_second_of(model.key("freeze"), "none", "backbone"),
      .global_batch_norm = is_second_of(model.key("batch_norm"), "micro", "global"),
      .ema_decay = read_ema_decay(model.key("ema")),
      .mixing = augment::BatchMixing(augment.key("mix")),
      .objective = objective,
      .optimizer = optim::read_optimizer(recipe.key("optimizer")),
      .precision =
          static_cast<tensor::Precision>(recipe.key("precision").choice(tensor::kPrecisionNames)),
      .seed = stream.seed,
      .reproducible = recipe.key("reproducible").boolean(),
      .micro = stream.micro,
      .sizes = {.train = stream.sizes(shards::Split::train),
                .val = stream.sizes(shards::Split::val)}};
  if (const auto size = config.objective.student_size) config.sizes.train = {*size};
  refuse_conflicts(recipe, config, stream.follows_ranks);
  return config;
}

WeightsSource weights_named(const std::string& name, Which which, const recipe::Setting& recipe) {
  WeightsSource source{.path = name, .which = which};
  if (source.is_on_hub()) {
    const shards::ShardAccess access = batch::read_access(batch::data_section(recipe));
    source.cache = access.cache;
    source.storage = access.storage;
  }
  return source;
}

std::optional<WeightsSource> read_weights_source(const recipe::Setting& section,
                                                 const recipe::Setting& recipe) {
  const auto which = static_cast<Which>(section.key("which").choice(kWhichNames));
  const recipe::Setting weights = section.key("weights");
  if (weights.is_null()) return std::nullopt;
  WeightsSource source = weights_named(weights.text(), which, recipe);
  if (source.is_on_hub()) return source;
  // A trailing slash is dropped, so that a shell's completion makes no difference.
  source.path = (std::filesystem::absolute(expand_home(weights.text())) / "")
                    .lexically_normal()
                    .parent_path();
  weights.set(recipe::Value::scalar(source.path));
  return source;
}

std::vector<TeacherConfig> read_teachers(const recipe::Setting& recipe) {
  const recipe::Setting teachers = recipe.key("objective").key("teachers");
  std::vector<TeacherConfig> all;
  for (const recipe::Setting& entry : teachers.as_list())
    all.push_back(read_teacher(entry, recipe));
  if (all.empty())
    teachers.refuse("no teacher is given. Add objective.teachers=RUN, naming a run.");
  return all;
}

}  // namespace tarmill::trainer::config
