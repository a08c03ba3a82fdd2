#include "trainer/config/resolved_config.h"

#include <algorithm>
#include <array>

#include "common/base/text.h"
#include "common/batch/data_config.h"
#include "common/recipe/yaml.h"
#include "common/selection/description.h"

namespace tarmill::trainer::config {
namespace {

// These keys decide when things happen or where files lie, and never what is learnt, so they may
// change on resume. The data behind a path is checked by its fingerprint.
constexpr auto kFreeKeys = std::to_array<std::string_view>({"length",
                                                            "every",
                                                            "eval",
                                                            "checkpoints",
                                                            "stop",
                                                            "elastic",
                                                            "run",
                                                            "data.train",
                                                            "data.val",
                                                            "data.fields.rules",
                                                            "data.counts",
                                                            "data.classes",
                                                            "data.index",
                                                            "data.cache",
                                                            "data.cache_size",
                                                            "data.cache_mounts",
                                                            "data.timeout",
                                                            "data.patience",
                                                            "data.requester_pays",
                                                            "objective.teachers",
                                                            "objective.sets",
                                                            "reinforce"});

bool covers(std::string_view section, std::string_view key) {
  return key.starts_with(section) && (key.size() == section.size() || key[section.size()] == '.');
}

std::string shown(const recipe::Value& recipe, const std::string& key) {
  const recipe::Value* value = recipe.find(key);
  return value == nullptr ? "unset" : recipe::to_inline_yaml(*value);
}

bool is_resolved_at_first_start(const recipe::Value& recipe, const std::string& key) {
  const std::string given = shown(recipe, key);
  return given == "auto" ? key != "checkpoints.best" : key == "precision" && given == "fast";
}

std::string known_as(std::string_view noun, std::uint64_t fingerprint) {
  return fingerprint == 0 ? "unset" : fmt::format("the {} {}", noun, format_hash(fingerprint));
}

std::string dataset_name(std::uint64_t fingerprint, const std::string& rules) {
  return known_as("dataset", fingerprint) + (rules.empty() ? "" : " with " + rules);
}

std::string train_name(const ResolvedConfig& config) {
  return dataset_name(config.train_fingerprint, config.train_rules);
}

std::string val_name(const ResolvedConfig& config) {
  return dataset_name(config.val_fingerprint, config.val_rules);
}

std::uint64_t fingerprint_of(const std::optional<shards::DatasetInfo>& dataset) {
  return dataset ? dataset->fingerprint : 0;
}

bool is_reproducible(const recipe::Value& recipe) {
  return shown(recipe, "reproducible") == "true";
}

}  // namespace

ResolvedConfig resolve_for_new_run(const RequestedConfig& requested) {
  recipe::Value recipe = requested.recipe;
  resolve_recipe(recipe, requested.datasets, requested.declared_ranks, requested.device);
  batch::hide_secrets(recipe);
  const shards::DatasetInfo train = requested.datasets.train.value_or(shards::DatasetInfo{});
  const bool by_shards = shown(recipe, "data.shuffle.shards") != "all";
  return {.recipe = recipe::to_yaml(recipe),
          .class_names = train.class_names,
          .train_fingerprint = fingerprint_of(requested.datasets.train),
          .val_fingerprint = fingerprint_of(requested.datasets.val),
          .train_layout = by_shards ? train.layout : 0,
          .train_rules = selection::describe_rules(train),
          .val_rules =
              selection::describe_rules(requested.datasets.val.value_or(shards::DatasetInfo{})),
          .teachers_fingerprint = requested.teachers_fingerprint,
          .sets_fingerprint = batch::replays_views(recipe) ? train.reinforcement_fingerprint : 0,
          // A default that followed the machine would make the result follow it too.
          .threads =
              requested.threads.value_or(is_reproducible(recipe) ? 1 : requested.default_threads),
          .device = std::string(requested.device.kind_name())};
}

ConfigDiff resolve_for_resume(const ResolvedConfig& earlier, const RequestedConfig& requested) {
  recipe::Value before = recipe::parse_yaml(earlier.recipe, "the run's recipe");
  (void)read_config(before);  // Adds the defaults of keys that are newer than the run.
  RequestedConfig inheriting = requested;
  for (const std::string& key : recipe::differences(before, requested.recipe)) {
    const recipe::Value* saved = before.find(key);
    if (saved != nullptr && is_resolved_at_first_start(requested.recipe, key))
      inheriting.recipe.put(key, *saved);
  }
  const bool exact = is_reproducible(before) && is_reproducible(inheriting.recipe);
  if (exact && !inheriting.threads) inheriting.threads = earlier.threads;

  ConfigDiff result{.config = resolve_for_new_run(inheriting)};
  ResolvedConfig& now = result.config;
  const auto note = [&](const std::string& key, const std::string& from, const std::string& to) {
    if (from != to) result.changes.push_back({.key = key, .from = from, .to = to});
  };
  const recipe::Value after = recipe::parse_yaml(now.recipe);
  for (const std::string& key : recipe::differences(before, after)) {
    if (std::ranges::none_of(kFreeKeys, [&](std::string_view free) { return covers(free, key); })) {
      note(key, shown(before, key), shown(after, key));
    }
  }
  if (earlier.train_fingerprint != now.train_fingerprint) {
    note("data.train", train_name(earlier), train_name(now));
  } else if (earlier.train_rules != now.train_rules) {
    result.remarks.push_back(
        {.key = "data.train", .from = train_name(earlier), .to = train_name(now)});
  }
  if (earlier.val_rules != now.val_rules)
    result.remarks.push_back({.key = "data.val", .from = val_name(earlier), .to = val_name(now)});
  if (earlier.train_layout != 0 && now.train_layout != 0) {
    note("data.train", "cut into shards as " + format_hash(earlier.train_layout),
         "cut into shards as " + format_hash(now.train_layout));
  }
  note("objective.teachers", known_as("teachers", earlier.teachers_fingerprint),
       known_as("teachers", now.teachers_fingerprint));
  note("objective.sets", known_as("sets", earlier.sets_fingerprint),
       known_as("sets", now.sets_fingerprint));
  if (exact) {
    note("threads", std::to_string(earlier.threads), std::to_string(now.threads));
    note("device", earlier.device, now.device);
  }
  // Keeps the class names if the same shards were copied without their _info.json.
  if (now.class_names.empty() && now.train_fingerprint == earlier.train_fingerprint) {
    now.class_names = earlier.class_names;
  }
  return result;
}

void require_allowed(std::span<const Change> changes, std::span<const std::string> allowed,
                     std::string_view place, std::string_view elsewhere) {
  for (const Change& change : changes) {
    if (std::ranges::any_of(allowed, [&](const auto& key) { return covers(key, change.key); }))
      continue;
    throw UsageError(
        "{0}: {1} is {2} in this run, and is now given as {3}. For a new run, name {4}. "
        "To go on with the change, add --allow-change {1}.",
        place, change.key, change.from, change.to, elsewhere);
  }
}

void require_joinable(const ResolvedConfig& group, const RequestedConfig& requested) {
  auto [own, changes, remarks] = resolve_for_resume(group, requested);
  if (own.val_fingerprint != group.val_fingerprint) {
    changes.push_back({.key = "data.val", .from = val_name(group), .to = val_name(own)});
  }
  if (changes.empty()) return;
  throw UsageError(
      "this rank cannot join: {} is {} in the group, and {} here. Start it with the "
      "group's recipe and shards.",
      changes.front().key, changes.front().from, changes.front().to);
}

}  // namespace tarmill::trainer::config
