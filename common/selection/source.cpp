#include "common/selection/source.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <ranges>

#include "common/base/file.h"
#include "common/shards/patterns.h"
#include "common/storage/location.h"
#include "common/storage/secrets.h"

namespace tarmill::selection {
namespace {

constexpr std::size_t kMaxSources = 1024;

bool is_map(const recipe::Setting& setting) {
  return setting.value().kind == recipe::Value::Kind::map;
}

using Rename = std::string (*)(const std::string&);

// Rewrites each name of shards or of a list, and adds no key to the recipe.
void rename_all(const recipe::Setting& setting, Rename pattern, Rename file) {
  if (setting.is_scalar()) setting.set(recipe::Value::scalar(pattern(setting.text())));
  if (setting.is_list()) {
    for (const recipe::Setting& item : setting.items()) rename_all(item, pattern, file);
  }
  if (!is_map(setting)) return;
  for (const recipe::Setting& entry : setting.entries()) {
    const std::string& key = entry.value().key;
    if (key == "shards") rename_all(entry, pattern, file);
    if (key == "keep" || key == "drop" || key == "file") rename_all(entry, file, file);
  }
}

std::string absolute_name(const std::string& name) {
  return storage::is_local(name) ? std::filesystem::absolute(storage::local_path(name)).string()
                                 : name;
}

std::vector<std::string> read_patterns(const recipe::Setting& setting) {
  std::vector<std::string> patterns;
  for (const recipe::Setting& item : setting.as_list()) patterns.push_back(item.text());
  return patterns;
}

std::optional<KeyFile> read_key_file(const recipe::Setting& setting) {
  if (setting.is_null()) return std::nullopt;
  if (setting.is_scalar()) return KeyFile{.file = setting.text()};
  if (setting.is_list())
    setting.expected("a file with a key on each line, or {file: FILE, by: NAME}");
  setting.declare("{file: null, by: key}");
  const recipe::Setting by = setting.key("by");
  return KeyFile{.file = setting.key("file").text(), .by = read_value_name(by, by.text())};
}

Source read_source(const recipe::Setting& given, shards::Split split) {
  if (!is_map(given)) return {.shards = read_patterns(given)};
  recipe::Value copy = given.value();  // Declaring would fill the saved recipe with nulls.
  const recipe::Setting setting(copy, given.path());
  setting.declare(
      "{shards: null, where: null, keep: null, drop: null, balance: null, weight: null}");
  Source source{.shards = read_patterns(setting.key("shards")),
                .where = read_conditions(setting.key("where")),
                .keep = read_key_file(setting.key("keep")),
                .drop = read_key_file(setting.key("drop"))};
  if (source.shards.empty()) setting.refuse("a source needs shards, such as {shards: FOLDER}.");
  const auto read_for_training = [&](const char* key, double max) -> std::optional<double> {
    const recipe::Setting number = setting.key(key);
    if (number.is_null()) return std::nullopt;
    if (split == shards::Split::val)
      number.refuse(
          "validation takes each sample once, so this is only for training. Leave it out.");
    return number.number(0, max);
  };
  source.balance = read_for_training("balance", 1).value_or(0);
  source.weight = read_for_training("weight", recipe::Setting::kAnyNumber);
  return source;
}

}  // namespace

std::string Source::rules() const {
  std::vector<std::string> keys;
  if (!where.empty()) {
    keys.push_back(fmt::format("where: {{{}}}",
                               fmt::join(where | std::views::transform(&Condition::text), ", ")));
  }
  if (keep) keys.push_back(fmt::format("keep: {{by: {}}}", keep->by.text()));
  if (drop) keys.push_back(fmt::format("drop: {{by: {}}}", drop->by.text()));
  if (balance > 0) keys.push_back(fmt::format("balance: {}", balance));
  if (weight) keys.push_back(fmt::format("weight: {}", *weight));
  return fmt::format("{{{}}}", fmt::join(keys, ", "));
}

bool are_plain(std::span<const Source> sources) {
  return sources.empty() ||
         (sources.size() == 1 && !sources[0].is_filtered() && sources[0].balance == 0);
}

std::vector<Source> read_sources(const recipe::Setting& setting, shards::Split split) {
  rename_all(setting, shards::absolute_pattern, absolute_name);
  const std::vector<recipe::Setting> items = setting.as_list();
  if (items.empty()) return {};
  if (std::ranges::none_of(items, is_map)) return {read_source(setting, split)};
  if (items.size() > kMaxSources)
    setting.refuse(fmt::format("has over {} sources. Join some.", kMaxSources));
  std::vector<Source> sources;
  for (const recipe::Setting& item : items) {
    if (item.as_list().empty()) item.expected("shards, or a source such as {shards: FOLDER}");
    sources.push_back(read_source(item, split));
  }
  if (std::ranges::all_of(sources, [](const Source& source) { return source.weight == 0; }))
    setting.refuse("every weight is 0. Give a source a weight above that.");
  return sources;
}

void hide_secrets(const recipe::Setting& setting) {
  rename_all(setting, shards::pattern_without_secrets,
             [](const std::string& name) { return storage::without_secrets(name); });
}

void require_served(std::span<const Source> asked, const shards::DatasetInfo& served,
                    shards::Split split) {
  const auto ours = asked | std::views::transform(&Source::rules);
  const auto theirs = served.sources | std::views::transform(&shards::SourceSummary::rules);
  if (are_plain(asked) || std::ranges::equal(ours, theirs)) return;
  throw UsageError(
      "data.{} has the rules {} here, and {} on the loaders, which select the samples. Start them "
      "with the same sources.",
      name_of(split), fmt::join(ours, ", "),
      served.sources.empty() ? "none" : fmt::to_string(fmt::join(theirs, ", ")));
}

}  // namespace tarmill::selection
