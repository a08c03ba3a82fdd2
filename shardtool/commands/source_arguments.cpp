#include "shardtool/commands/source_arguments.h"

#include <algorithm>

#include "common/base/file.h"
#include "common/recipe/yaml.h"

namespace tarmill::shardtool::commands {
namespace {

// A brace pattern may start as YAML does, but has no key.
bool is_yaml(const std::string& argument) {
  const auto has = [&](std::string_view text) { return argument.find(text) != std::string::npos; };
  return (argument.starts_with('{') || argument.starts_with('[')) && (has(": ") || has("\":")) &&
         !path_exists(argument);
}

}  // namespace

std::vector<selection::Source> sources_named_by(std::span<const std::string> arguments) {
  if (std::ranges::none_of(arguments, is_yaml))
    return {{.shards = {arguments.begin(), arguments.end()}}};
  recipe::Value list{.kind = recipe::Value::Kind::list};
  for (const std::string& argument : arguments) {
    recipe::Value value = is_yaml(argument) ? recipe::parse_yaml(argument, "command line")
                                            : recipe::Value::scalar(argument);
    if (value.kind == recipe::Value::Kind::list) {
      list.children.splice(list.children.end(), value.children);
    } else {
      list.children.push_back(std::move(value));
    }
  }
  return selection::read_sources(recipe::Setting(list, "SHARDS"), shards::Split::train);
}

shards::ShardAccess cached_access(const shards::Fields& fields,
                                  const std::optional<std::string>& indexes) {
  const auto cache = storage::default_cache_folder();
  return {.fields = fields,
          .indexes = indexes,
          .cache = cache ? std::make_shared<storage::Cache>(*cache, std::nullopt) : nullptr};
}

}  // namespace tarmill::shardtool::commands
