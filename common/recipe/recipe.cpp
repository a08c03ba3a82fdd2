#include "common/recipe/recipe.h"

#include <algorithm>

#include "common/base/file.h"
#include "common/base/log.h"
#include "common/recipe/yaml.h"

namespace tarmill::recipe {
namespace {

constexpr std::string_view kCommandLine = "command line";

bool is_override(const std::string& word) {
  const std::size_t equals = word.find('=');
  return equals != std::string::npos && word.find('/') > equals && !path_exists(word);
}

Value parse_override(std::string_view word, std::string_view text) {
  // Shard patterns such as *.tar, {a,b}.tar and commands are not valid YAML, or not the YAML that
  // is meant, but can mean only one thing.
  const bool is_pattern =
      text.starts_with('*') || text.starts_with("pipe:") ||
      (text.starts_with('{') && !text.ends_with('}') && text.find(':') == std::string_view::npos);
  Value value;
  try {
    value = is_pattern ? Value::scalar(std::string(text)) : parse_yaml(text, kCommandLine);
  } catch (const UsageError& error) {
    // A URL or a command may hold a secret.
    const bool may_quote =
        word.find("://") == std::string_view::npos && word.find("pipe:") == std::string_view::npos;
    throw UsageError("{} (in {})", error.what(), may_quote ? word : word.substr(0, word.find('=')));
  }
  value.origin = kCommandLine;
  return value;
}

}  // namespace

RecipeArguments::RecipeArguments(std::span<const std::string> words) {
  for (const std::string& word : words) {
    if (is_override(word)) {
      overrides_.push_back(word);
    } else if (file_.empty() && overrides_.empty()) {
      file_ = word;
    } else if (is_folder(word)) {
      throw UsageError("'{0}' is not KEY=VALUE. If it holds the shards, write data.train={0}.",
                       word);
    } else {
      throw UsageError(
          "'{}' is not KEY=VALUE. Name one recipe file, first, and quote a value that "
          "holds spaces or wildcards.",
          word);
    }
  }
}

Value RecipeArguments::file() const {
  if (file_.empty()) return {};
  if (const Path saved = Path(file_) / kSavedRecipeName; path_exists(saved)) {
    throw UsageError("{}: is a run folder. Its recipe is {}.", file_, saved.string());
  }
  if (is_folder(file_)) {
    throw UsageError(
        "{0}: is a folder, not a recipe. If it holds the shards, write data.train={0}.", file_);
  }
  Bytes text;
  try {
    text = File::for_reading(file_).read_all(kMaxRecipeBytes);
  } catch (const Error& error) {
    throw UsageError("the recipe {}", error.what());
  }
  // Text copied from a web page has no-break spaces, and YAML's own complaint would be
  // about something else.
  if (const std::size_t at = text_of(text).find(":\u00A0"); at != std::string_view::npos) {
    throw UsageError("{}:{}: a no-break space follows the colon. Type an ordinary space there.",
                     file_, 1 + std::ranges::count(text_of(text).substr(0, at), '\n'));
  }
  Value recipe = parse_yaml(text_of(text), file_, Lines::numbered);
  if (recipe.kind == Value::Kind::null) log::warning("{} is empty, so the defaults apply.", file_);
  if (recipe.kind != Value::Kind::null && recipe.kind != Value::Kind::map) {
    throw UsageError(
        "{}: this is not a recipe, which is a YAML file of keys and values. To name "
        "shards, write data.train=SHARDS.",
        file_);
  }
  return recipe;
}

void RecipeArguments::apply_overrides(Value& recipe) const {
  for (const std::string_view word : overrides_) {
    const std::size_t equals = word.find('=');
    recipe.put(word.substr(0, equals), parse_override(word, word.substr(equals + 1)));
  }
}

Value RecipeArguments::load() const {
  Value recipe = file();
  apply_overrides(recipe);
  return recipe;
}

Setting open_recipe(Value& recipe) {
  Setting root(recipe);
  root.declare(
      "{run: null, seed: 0, length: forever, reproducible: false, data: {}, augment: {}, model: "
      "{}, batch: {},"
      " precision: auto, objective: {}, optimizer: {}, schedule: {}, every: {}, eval: {},"
      " checkpoints: {}, stop: {}, elastic: {}, quantize: null, reinforce: null}");
  return root;
}

}  // namespace tarmill::recipe
