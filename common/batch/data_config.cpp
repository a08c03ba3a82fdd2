#include "common/batch/data_config.h"

#include <algorithm>
#include <set>

#include "common/base/log.h"
#include "common/batch/labelled_batch.h"
#include "common/recipe/quantity.h"
#include "common/shards/braces.h"
#include "common/shards/patterns.h"
#include "common/storage/location.h"

namespace tarmill::batch {
namespace {

// Reads a path or URL. A local path is made absolute, in the recipe too.
std::string read_location(const recipe::Setting& setting) {
  const std::string& name = setting.text();
  if (storage::is_local(name))
    setting.set(recipe::Value::scalar(std::filesystem::absolute(storage::local_path(name))));
  return setting.text();
}

std::string read_folder(const recipe::Setting& setting) {
  if (storage::is_command(setting.text())) setting.refuse("must be a folder or a URL.");
  return shards::with_variables(setting.text().starts_with("${") ? setting.text()
                                                                 : read_location(setting));
}

std::vector<std::string> read_sets(const recipe::Setting& setting) {
  constexpr std::size_t kMaxSets = 64;
  std::vector<std::string> folders;
  std::ranges::transform(setting.as_list(), std::back_inserter(folders), read_folder);
  if (folders.empty() || folders.size() > kMaxSets) {
    setting.expected(fmt::format("1 to {} folders that tarmill reinforce wrote", kMaxSets));
  }
  return folders;
}

std::optional<std::uint64_t> read_cache_size(const recipe::Setting& setting) {
  if (setting.is("auto")) return std::nullopt;
  const auto bytes = recipe::parse_bytes(setting.text());
  if (!bytes || *bytes == 0) setting.expected("a size such as 200GB, or auto");
  return bytes;
}

std::shared_ptr<storage::Cache> read_cache(const recipe::Setting& data) {
  const auto limit = read_cache_size(data.key("cache_size"));
  const recipe::Setting setting = data.key("cache");
  if (setting.is("none") || setting.is_null()) return nullptr;
  if (!storage::is_local(setting.text()))
    setting.refuse("must be a local or mounted folder, or none.");
  const auto folder =
      setting.is("~/.cache/tarmill") ? storage::default_cache_folder() : read_location(setting);
  return folder ? std::make_shared<storage::Cache>(*folder, limit) : nullptr;
}

shards::Fields read_fields(const recipe::Setting& setting) {
  const std::string image = setting.key("image").text();
  const std::string label = setting.key("label").text();
  try {
    return shards::Fields::parse(image, label);
  } catch (const UsageError& error) {
    setting.refuse(fmt::format("{}.", error.what()));
  }
}

shards::OpeningRules read_opening_rules(const recipe::Setting& recipe) {
  const recipe::Setting data = data_section(recipe);
  const recipe::Setting counts = data.key("counts");
  const recipe::Value* const classes = recipe.value().find("model.classes");
  return {.shards_at_once = read_shards_at_once(data),
          .counts = counts.is("auto") ? std::nullopt : std::optional(counts.boolean()),
          .needs_classes = classes != nullptr ? classes->text == "auto"
                                              : recipe.value().find("model.name") != nullptr};
}

bool have_validation_splits(std::span<const selection::Source> sources,
                            shards::ShardFinder& finder) {
  const auto has_one = [&](const std::string& name) { return finder.has_validation_split(name); };
  return std::ranges::all_of(sources, [&](const selection::Source& source) {
    return std::ranges::all_of(source.shards, has_one);
  });
}

// The `data.val` that stands for the whole validation splits of the training sources' folders.
recipe::Value validation_beside(std::span<const selection::Source> train,
                                const recipe::Value& given) {
  const auto is_map = [](const recipe::Value& value) {
    return value.kind == recipe::Value::Kind::map;
  };
  if (!is_map(given) && std::ranges::none_of(given.children, is_map)) return given;
  if (std::ranges::any_of(train, &selection::Source::is_filtered))
    log::info(
        "validation takes all samples of its split. To select from it too, give data.val a "
        "source.");
  recipe::Value val{.kind = recipe::Value::Kind::list};
  std::set<std::vector<std::string>> taken;
  for (const selection::Source& source : train) {
    if (!taken.insert(source.shards).second) continue;
    recipe::Value patterns{.kind = recipe::Value::Kind::list};
    std::ranges::transform(source.shards, std::back_inserter(patterns.children),
                           recipe::Value::scalar);
    val.children.emplace_back().put("shards", std::move(patterns));
  }
  return val;
}

}  // namespace

std::unique_ptr<selection::Sources> DataConfig::find(shards::Split split) {
  selection::JoinedClasses joined = classes;
  if (joined && split == shards::Split::val) {
    selection::ClassNames trained{.names = *joined};
    for (const selection::Source& source : sources.train) {
      trained.add(shards::pattern_without_secrets(source.shards.front()),
                  finder.find(source.shards, shards::Split::train).classes, /*joins=*/true);
    }
    joined = std::move(trained.names);
  }
  return std::make_unique<selection::Sources>(
      selection::find_sources(sources[split], split, finder, access.storage), access, joined);
}

shards::ShardAccess read_access(const recipe::Setting& data) {
  shards::ShardAccess access{
      .fields = read_fields(data.key("fields")),
      .label_rules = data.key("fields").key("rules").integer_or_auto(1, 2) == 1
                         ? shards::LabelRules::first
                         : shards::LabelRules::second,
      .cache = read_cache(data),
      .cache_mounts = data.key("cache_mounts").boolean(),
      .storage = {.timeout_seconds = recipe::read_seconds(data.key("timeout")),
                  .patience_seconds = recipe::read_seconds(data.key("patience")),
                  .requester_pays = data.key("requester_pays").boolean()}};
  if (const recipe::Setting index = data.key("index"); !index.is_null())
    access.indexes = read_folder(index);
  return access;
}

std::string read_label_lists(const recipe::Setting& data) {
  const recipe::Setting labels = data.key("fields").key("labels");
  if (labels.is_null()) return "";
  if (!data.key("classes").is("same"))
    labels.refuse("lists of labels cannot be renumbered. Set data.classes=same.");
  return labels.text();
}

void adopt_label_lists(const recipe::Setting& recipe, DataConfig& config, shards::Split split) {
  const recipe::Setting labels = data_section(recipe).key("fields").key("labels");
  if (!labels.is_null()) return;
  const std::string field =
      config.finder.label_lists_in(config.sources[split].front().shards.front());
  if (!field.empty()) labels.set(recipe::Value::scalar(field));
}

recipe::Value read_outputs(const recipe::Setting& data) {
  const std::string label_lists = read_label_lists(data);
  const recipe::Setting outputs = data.key("outputs");
  return outputs.is_null() && !label_lists.empty()
             ? TrainerOutputs{.label_lists = label_lists}.value()
             : outputs.value();
}

int read_shards_at_once(const recipe::Setting& data) {
  const recipe::Setting shards = data.key("shuffle").key("shards");
  return shards.is("all") ? 0 : shards.small_integer(1, shards::kMaxShards);
}

recipe::Setting data_section(const recipe::Setting& recipe) {
  recipe::Setting data = recipe.key("data");
  data.declare(
      "{train: null, val: null, fields: {}, index: null, cache: ~/.cache/tarmill, cache_size: auto,"
      " cache_mounts: false, timeout: 30s, patience: 1h, requester_pays: false, max_bad: 0.01,"
      " shuffle: {}, outputs: null, counts: auto, classes: same}");
  data.key("fields").declare("{image: auto, label: auto, labels: null, rules: auto}");
  data.key("shuffle").declare("{run: auto, width: auto, shards: all}");
  return data;
}

bool replays_views(const recipe::Value& recipe) { return recipe.find("objective.sets") != nullptr; }

void require_served(recipe::Value recipe, shards::Split split, const shards::DatasetInfo& served) {
  const recipe::Setting sources = data_section(recipe::Setting(recipe)).key(name_of(split));
  selection::require_served(selection::read_sources(sources, split), served, split);
}

void hide_secrets(recipe::Value& recipe) {
  const recipe::Setting root(recipe);
  const recipe::Setting data = data_section(root);
  for (const shards::Split split : shards::kSplits)
    selection::hide_secrets(data.key(name_of(split)));
  std::vector locations{data.key("index")};
  if (replays_views(recipe)) locations.push_back(root.key("objective").key("sets"));
  for (const recipe::Setting& names : locations) {
    for (const recipe::Setting& name : names.as_list()) {
      if (name.is_scalar())
        name.set(recipe::Value::scalar(shards::pattern_without_secrets(name.text())));
    }
  }
}

DataConfig read_data(const recipe::Setting& recipe, std::optional<shards::Split> required) {
  const recipe::Setting data = data_section(recipe);
  DataConfig config{
      .sources = {.train = selection::read_sources(data.key("train"), shards::Split::train),
                  .val = selection::read_sources(data.key("val"), shards::Split::val)},
      .classes = selection::read_joined_classes(data.key("classes")),
      .access = read_access(data),
      .opening = read_opening_rules(recipe),
      .max_bad = data.key("max_bad").number(0, 1),
      .outputs = read_outputs(data)};
  config.finder = shards::ShardFinder(config.access.storage);

  auto& [train, val] = config.sources;
  if (data.key("val").is_null() && !train.empty() && have_validation_splits(train, config.finder)) {
    data.key("val").set(validation_beside(train, data.key("train").value()));
    val = selection::read_sources(data.key("val"), shards::Split::val);
  }
  const shards::Split needed =
      required.value_or(val.empty() ? shards::Split::train : shards::Split::val);
  if (config.sources[needed].empty()) {
    data.key(name_of(needed))
        .refuse(fmt::format("no shards are given. Add data.{}=FOLDER, naming a folder that "
                            "shardtool pack wrote, or a path, URL, range or glob of tars.",
                            name_of(needed)));
  }
  if (required != shards::Split::val && !train.empty() && replays_views(recipe.value())) {
    config.sets = read_sets(recipe.key("objective").key("sets"));
  }
  return config;
}

}  // namespace tarmill::batch
