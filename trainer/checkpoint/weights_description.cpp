#include "trainer/checkpoint/weights_description.h"

#include "common/recipe/json_value.h"
#include "trainer/checkpoint/hub_weights.h"
#include "trainer/weights/weight_file.h"

namespace tarmill::trainer::checkpoint {
namespace {

constexpr int kDescriptionVersion = 1;

// A recipe's scalars are all text, and other programs should find numbers as numbers.
Json with_numbers(Json json) {
  if (json.is_structured()) {
    for (Json& child : json) child = with_numbers(child);
  } else if (json.is_string()) {
    Json parsed = Json::parse(json.get<std::string>(), nullptr, /*allow_exceptions=*/false);
    if (parsed.is_number() || parsed.is_boolean()) return parsed;
  }
  return json;
}

}  // namespace

Json encode_description(const recipe::Value& given, const config::TrainConfig& config,
                        const std::vector<std::string>& class_names) {
  const runners::ModelConfig& model = config.engine.model;
  Json recipe = Json::object();
  if (given.find("model.name") != nullptr) recipe["model"]["name"] = model.choice.name;
  if (given.find("augment.val") != nullptr)
    recipe["augment"]["val"] = with_numbers(recipe::json_from(config.stream.stages.val));
  if (given.find("augment.normalize") != nullptr) {
    recipe["augment"]["normalize"] = {{"mean", model.normalization.mean},
                                      {"std", model.normalization.deviation}};
  }
  if (const recipe::Value* labels = given.find("data.fields.labels"); model.is_multi_label)
    recipe["data"]["fields"]["labels"] = labels->text;
  if (recipe.empty()) return {};
  return {{"version", kDescriptionVersion}, {"recipe", recipe}, {"classes", class_names}};
}

WeightsDescription describe_weights(const config::WeightsSource& source) {
  if (source.is_on_hub()) return describe_hub_weights(source);
  const Json description = weights::read_description(source.path);
  if (description.is_null()) return {};
  try {
    if (description.at("version") != kDescriptionVersion)
      throw UsageError("{}: was exported by a newer tarmill. Upgrade.", source.path.string());
    return {.recipe = recipe::parse_json(to_text(description.at("recipe")), source.path.native()),
            .class_names = description.at("classes")};
  } catch (const Json::exception& error) {
    throw DataError("{}: its description is damaged ({}). Export the weights again.",
                    source.path.string(), error.what());
  }
}

}  // namespace tarmill::trainer::checkpoint
