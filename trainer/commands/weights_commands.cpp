#include "trainer/commands/weights_commands.h"

#include "common/base/json.h"
#include "common/base/system.h"
#include "common/batch/data_config.h"
#include "common/recipe/recipe.h"
#include "common/recipe/yaml.h"
#include "trainer/launch/openmp.h"
#include "trainer/mirror/reader.h"
#include "trainer/weights/weight_file.h"

namespace tarmill::trainer::commands {
namespace {

// Merges `top` into `base` key by key, where `Value::put` would replace a whole section. A source
// is replaced whole, since its rules are about its shards.
void merge_into(recipe::Value& base, const recipe::Value& top, const std::string& prefix = "") {
  for (const recipe::Value& entry : top.children) {
    const recipe::Value* under = base.find(prefix + entry.key);
    const bool is_source = prefix == "data." && (entry.key == "train" || entry.key == "val");
    if (entry.kind == recipe::Value::Kind::map && !is_source && under != nullptr &&
        under->kind == recipe::Value::Kind::map) {
      merge_into(base, entry, prefix + entry.key + ".");
    } else {
      base.put(prefix + entry.key, entry);
    }
  }
}

/// Weights, and a recipe whose `model.weights` they are.
struct OpenedWeights {
  checkpoint::StoredModel stored;
  recipe::Value recipe;
  config::TrainConfig config;

  [[nodiscard]] runners::TrainedModel model() const { return stored.as(config.engine.model, 1); }
};

// Loads the weights and builds their recipe. A recipe file overrides the run's own recipe, and the
// command line overrides both.
OpenedWeights open_weights(const WeightsArguments& given) {
  const recipe::RecipeArguments arguments(given.recipe);
  recipe::Value word = recipe::Value::scalar(given.which);
  const auto which =
      static_cast<config::Which>(recipe::Setting(word, "--which").choice(config::kWhichNames));
  checkpoint::StoredModel stored = mirror::load_stored_model({.path = given.path, .which = which});

  const recipe::Value trained = stored.recipe.value_or(recipe::Value{});
  recipe::Value recipe = trained;
  recipe.put("eval.samples", recipe::Value::scalar("all"));
  // Every shard will be read anyway, and an index is exact where a published count may not be.
  recipe.put("data.counts", recipe::Value::scalar("false"));
  // Classes that were joined by name keep the labels that they had in training.
  if (const recipe::Value* classes = trained.find("data.classes");
      classes != nullptr && classes->text != "same") {
    recipe::Value names{.kind = recipe::Value::Kind::list};
    std::ranges::transform(stored.class_names, std::back_inserter(names.children),
                           recipe::Value::scalar);
    recipe.put("data.classes", std::move(names));
  }
  // Keep the precision of training, except that bf16 becomes auto, since a device without bf16
  // would only emulate it.
  const recipe::Value* precision = trained.find("precision");
  if (precision == nullptr || precision->text == "bf16") {
    recipe.put("precision", recipe::Value::scalar(precision == nullptr ? "fp32" : "auto"));
  }
  // A new `data.train` clears `data.val`, since its folder may have a validation set.
  if (arguments.load().find("data.train") != nullptr) recipe.put("data.val", {});
  merge_into(recipe, arguments.file());
  arguments.apply_overrides(recipe);
  // Only training needs these sections, and a teacher or a set that they name may be long gone.
  for (const char* key : {"objective", "optimizer", "schedule"}) recipe.put(key, {});
  recipe.put("model.weights", recipe::Value::scalar(stored.file));
  recipe.put("model.which", recipe::Value::scalar(which == config::Which::ema ? "ema" : "last"));
  if (const recipe::Value* classes = trained.find("model.classes")) {
    recipe::Setting(recipe).key("model").key("classes").resolve_auto(classes->text);
  }
  config::TrainConfig config = config::read_config(recipe);
  return {.stored = std::move(stored), .recipe = std::move(recipe), .config = std::move(config)};
}

launch::Outcome score(recipe::Value recipe, std::vector<std::string> quantizers,
                      const launch::LaunchOptions& options) {
  if (options.loaders.empty()) (void)batch::read_data(recipe::Setting(recipe), shards::Split::val);
  recipe.put("data.train", {});
  return launch::launch(
      recipe, {.task = launch::Assignment::Task::score, .quantizers = std::move(quantizers)},
      options, options.standalone());
}

std::string cell_of(std::string_view column, const Json& value) {
  if (!value.is_number_float()) return value.is_string() ? value.get<std::string>() : value.dump();
  return column == "quantization_error" ? fmt::format("{:.3e}", value.get<double>())
                                        : fmt::format("{:.4f}", value.get<double>());
}

}  // namespace

ExitStatus EvalCommand::run() const {
  const recipe::Value recipe = open_weights(weights).recipe;
  const launch::Outcome outcome =
      score(recipe, {recipe::to_inline_yaml(*recipe.find("quantize"))}, launch);
  if (outcome.result.empty()) return outcome.status;
  const Json scores = Json::parse(outcome.result).at(0);
  if (json) {
    fmt::print("{}\n", to_text(scores));
    return ExitStatus::done;
  }
  for (const auto& [name, value] : scores.items())
    fmt::print("{:8} {}\n", name, cell_of(name, value));
  return ExitStatus::done;
}

ExitStatus QuantizeCommand::run() const {
  recipe::Value recipe = open_weights(weights).recipe;
  std::vector<std::string> sections{"null"};
  Json rows = Json::array({{{"quantizer", "none"}, {"bits", 32}}});
  for (const std::string& name : quantizers) {
    for (const int width : bits) {
      sections.push_back(fmt::format("{{name: {}, bits: {}}}", name, width));
      recipe.put("quantize", recipe::parse_yaml(sections.back()));
      (void)config::read_config(recipe);
      rows.push_back({{"quantizer", name}, {"bits", width}});
    }
  }
  const launch::Outcome outcome = score(recipe, sections, launch);
  if (outcome.result.empty()) return outcome.status;

  const Json results = Json::parse(outcome.result);
  for (std::size_t i = 0; i < rows.size(); ++i) {
    rows[i].update(results.at(i));
    rows[i].emplace("quantization_error", 0.0);
  }
  if (json) {
    fmt::print("{}\n", to_text(rows));
    return ExitStatus::done;
  }
  for (const auto& [column, value] : rows.front().items()) fmt::print("{:11}", column);
  for (const Json& row : rows) {
    fmt::print("\n");
    for (const auto& [column, value] : row.items()) fmt::print("{:11}", cell_of(column, value));
  }
  fmt::print("\n");
  return ExitStatus::done;
}

ExitStatus PredictCommand::run() const {
  WeightsArguments given = weights;
  std::vector<std::string> paths;
  for (const std::string& word : words) {
    const bool is_override = word.find('=') != std::string::npos && !path_exists(word);
    (is_override ? given.recipe : paths).push_back(word);
  }
  if (paths.empty()) throw UsageError("name an image, or a folder of them.");
  const OpenedWeights opened = open_weights(given);
  PredictionOptions chosen = options;
  chosen.device = launch::first_device(device);
  chosen.turns_upright = orient == "exif";
  launch::start_openmp_leaving_no_file();
  tensor::use_threads(usable_cpus());
  return predict(opened.model(), opened.config, paths, chosen) ? ExitStatus::done
                                                               : ExitStatus::failed;
}

ExitStatus ExportCommand::run() const {
  weights::check_weights_name(output);
  const OpenedWeights opened = open_weights(weights);
  if (std::error_code absent; equivalent(Path(output), opened.stored.file, absent)) {
    throw UsageError("{}: is the file to be read. Give the result another name.", output);
  }
  const bool quantizes = opened.config.engine.model.quantizer.has_value();
  weights::write_weights(
      quantizes ? engine::effective_weights(opened.model()) : opened.stored.weights, output);
  fmt::print("wrote {}{}\n", output, quantizes ? ", quantized" : "");
  return ExitStatus::done;
}

}  // namespace tarmill::trainer::commands
