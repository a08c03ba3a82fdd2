#include "trainer/commands/weights_commands.h"

#include "common/base/json.h"
#include "common/base/text.h"
#include "common/batch/data_config.h"
#include "common/batch/labelled_batch.h"
#include "common/recipe/yaml.h"
#include "trainer/checkpoint/weights_description.h"
#include "trainer/commands/eval_report.h"
#include "trainer/commands/prediction.h"
#include "trainer/weights/weight_file.h"

namespace tarmill::trainer::commands {
namespace {

launch::Outcome score(recipe::Value recipe, launch::Assignment task,
                      const launch::LaunchOptions& options, bool names_samples = false) {
  const recipe::Setting root(recipe);
  if (options.loaders.empty()) {
    batch::DataConfig data = batch::read_data(root, shards::Split::val);
    batch::adopt_label_lists(root, data, shards::Split::val);
  }
  recipe.put("data.train", {});
  task.task = launch::Assignment::Task::score;
  if (names_samples) {
    const batch::TrainerOutputs outputs{
        .label_lists = batch::read_label_lists(batch::data_section(root)), .has_paths = true};
    task.outputs = recipe::to_yaml(outputs.value());
  }
  return launch::launch(recipe, std::move(task), options, options.standalone());
}

std::string cell_of(std::string_view column, const Json& value) {
  if (!value.is_number_float()) return value.is_string() ? value.get<std::string>() : value.dump();
  return column == "quantization_error" ? fmt::format("{:.3e}", value.get<double>())
                                        : fmt::format("{:.4f}", value.get<double>());
}

// A slip of the user's must not replace a checkpoint or a shard.
void require_extension(std::string_view flag, const Path& file, std::string_view extension) {
  if (lower_case(file.extension().native()) != extension)
    throw UsageError("{} {}: expected a file name that ends in {}.", flag, file.string(),
                     extension);
}

void require_other_file(const Path& output, const OpenedWeights& opened) {
  if (std::error_code absent; equivalent(output, opened.stored.file, absent))
    throw UsageError("{}: is the file to be read. Give the result another name.", output.string());
}

}  // namespace

ExitStatus EvalCommand::run() const {
  if (!mistakes.empty()) require_extension("--mistakes", mistakes, ".csv");
  const OpenedWeights opened = open_weights(weights);
  opened.warn_of_defaults();
  const bool breaks_down = per_class || !mistakes.empty();
  const launch::Outcome outcome =
      score(opened.recipe,
            {.quantizers = {recipe::to_inline_yaml(*opened.recipe.find("quantize"))},
             .breaks_down = breaks_down},
            launch, /*names_samples=*/!mistakes.empty());
  if (outcome.result.empty()) return outcome.status;
  Json scores = Json::parse(outcome.result).at(0);
  Json classes = Json::object();
  if (breaks_down) {
    const auto breakdown = loop::Breakdown::decode(scores.at("breakdown"));
    if (!mistakes.empty()) write_mistakes(breakdown, opened, mistakes);
    if (per_class) classes = scores_by_class(breakdown, scores.at("precisions"), opened);
    for (const char* field : {"breakdown", "precisions"}) scores.erase(field);
  }
  if (json) {
    scores.update(classes);
    fmt::print("{}\n", to_text(scores));
    return ExitStatus::done;
  }
  for (const auto& [name, value] : scores.items())
    fmt::print("{:8} {}\n", name, cell_of(name, value));
  if (per_class) print_scores_by_class(classes);
  return ExitStatus::done;
}

ExitStatus QuantizeCommand::run() const {
  const OpenedWeights opened = open_weights(weights);
  opened.warn_of_defaults();
  recipe::Value recipe = opened.recipe;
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
  const launch::Outcome outcome = score(recipe, {.quantizers = sections}, launch);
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
  if (paths.empty()) throw UsageError("name an image, a folder of them, or shards.");
  if (!features.empty()) require_extension("--features", features, ".safetensors");
  const OpenedWeights opened = open_weights(given);
  opened.warn_of_defaults();
  require_other_file(features, opened);

  const loop::PredictionRequest request{.top = top, .has_features = !features.empty()};
  PredictionWriter writer(opened, json, features);
  if (names_shards(paths)) {
    const ExitStatus status = predict_on_shards(opened, paths, request, launch, writer);
    if (status != ExitStatus::done) return status;
  } else {
    predict_on_files(opened, paths, request, launch, /*turns_upright=*/orient == "exif", writer);
  }
  return writer.finish();
}

ExitStatus ExportCommand::run() const {
  weights::check_weights_name(output);
  const OpenedWeights opened = open_weights(weights);
  require_other_file(output, opened);
  const bool quantizes = opened.config.engine.model.quantizer.has_value();
  weights::write_weights(
      quantizes ? engine::effective_weights(opened.model()) : opened.stored.weights, output,
      checkpoint::encode_description(opened.given, opened.config, opened.stored.class_names));
  fmt::print("wrote {}{}\n", output, quantizes ? ", quantized" : "");
  return ExitStatus::done;
}

}  // namespace tarmill::trainer::commands
