#include "trainer/commands/opened_weights.h"

#include <fmt/ranges.h>

#include "common/base/log.h"
#include "common/recipe/recipe.h"
#include "common/recipe/yaml.h"
#include "trainer/checkpoint/weights_description.h"
#include "trainer/mirror/reader.h"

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

}  // namespace

std::string OpenedWeights::name_of_class(std::int64_t label) const {
  const std::vector<std::string>& names = stored.class_names;
  return label >= 0 && label < std::ssize(names) ? names[static_cast<std::size_t>(label)]
                                                 : std::to_string(label);
}

void OpenedWeights::warn_of_defaults() const {
  std::vector<std::string> assumed;
  for (const char* key : checkpoint::kKeysOfMeaning) {
    if (given.find(key) == nullptr)
      assumed.push_back(fmt::format("{}={}", key, recipe::to_inline_yaml(*recipe.find(key))));
  }
  if (assumed.empty()) return;
  log::warning(
      "{}: does not say how it was trained, so defaults are assumed: {}. If they are wrong, so "
      "are the results: give the recipe or those keys.",
      stored.file.string(), fmt::join(assumed, "; "));
}

OpenedWeights open_weights(const WeightsArguments& given) {
  const recipe::RecipeArguments arguments(given.recipe);
  recipe::Value word = recipe::Value::scalar(given.which);
  const auto which =
      static_cast<config::Which>(recipe::Setting(word, "--which").choice(config::kWhichNames));
  recipe::Value typed = arguments.load();
  const bool names_training_set = typed.find("data.train") != nullptr;
  checkpoint::StoredModel stored =
      mirror::load_stored_model(config::weights_named(given.path, which, recipe::Setting(typed)));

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
  if (names_training_set) recipe.put("data.val", {});
  merge_into(recipe, arguments.file());
  arguments.apply_overrides(recipe);
  // Only training needs these sections, and a teacher or a set that they name may be long gone.
  for (const char* key : {"objective", "optimizer", "schedule"}) recipe.put(key, {});
  recipe.put("model.weights", recipe::Value::scalar(stored.file));
  recipe.put("model.which", recipe::Value::scalar(which == config::Which::ema ? "ema" : "last"));
  if (const recipe::Value* classes = trained.find("model.classes")) {
    recipe::Setting(recipe).key("model").key("classes").resolve_auto(classes->text);
  }
  recipe::Value without_defaults = recipe;
  config::TrainConfig config = config::read_config(recipe);
  return {.stored = std::move(stored),
          .given = std::move(without_defaults),
          .recipe = std::move(recipe),
          .config = std::move(config)};
}

}  // namespace tarmill::trainer::commands
