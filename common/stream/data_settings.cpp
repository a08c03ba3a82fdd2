#include "common/stream/data_settings.h"

#include <algorithm>

#include "common/shards/naming.h"

namespace tarmill {
namespace {

std::vector<std::string> read_patterns(const Setting& setting) {
  if (setting.is_null()) return {};
  std::vector<std::string> patterns;
  for (const Setting& item : setting.is_list() ? setting.items() : std::vector{setting}) {
    patterns.push_back(absolute_pattern(item.text()));
    item.set(Value::scalar(patterns.back()));
  }
  return patterns;
}

Path read_folder(const Setting& setting) {
  Path folder = std::filesystem::absolute(local_path(setting.text()));
  setting.set(Value::scalar(folder));
  return folder;
}

std::optional<Path> read_cache(const Setting& setting) {
  if (setting.is("none") || setting.is_null()) return std::nullopt;
  return setting.is("~/.cache/tarmill") ? default_cache() : read_folder(setting);
}

}  // namespace

Setting data_section(const Setting& recipe) {
  Setting data = recipe.key("data");
  data.declare(
      "{train: null, val: null, index: null, cache: ~/.cache/tarmill, max_bad: 0.01, shuffle: {}}",
      "{cache_size: auto}");
  data.key("shuffle").declare("{run: auto, width: auto}", "{shards: all}");
  return data;
}

DataSettings read_data(const Setting& recipe, std::optional<Split> required) {
  const Setting data = data_section(recipe);
  DataSettings settings{
      .shards = {.train = read_patterns(data.key("train")), .val = read_patterns(data.key("val"))},
      .places = {.cache = read_cache(data.key("cache"))},
      .max_bad = data.key("max_bad").number(0, 1)};
  if (!data.key("index").is_null()) settings.places.folder = read_folder(data.key("index"));

  auto& [train, val] = settings.shards;
  if (data.key("val").is_null() && !train.empty() &&
      std::ranges::all_of(train, has_validation_split)) {
    val = train;
    data.key("val").set(data.key("train").value());
  }
  const Split needed = required.value_or(val.empty() ? Split::train : Split::val);
  if (settings.shards[needed].empty()) {
    data.key(name_of(needed))
        .refuse(fmt::format("no shards are given. Add data.{}=FOLDER, naming a folder that "
                            "shardtool pack wrote, or a path, range or glob of tars.",
                            name_of(needed)));
  }
  return settings;
}

}  // namespace tarmill
