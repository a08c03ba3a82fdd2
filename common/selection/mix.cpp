#include "common/selection/mix.h"

#include <algorithm>
#include <array>
#include <limits>
#include <numeric>

#include "common/base/hash.h"
#include "common/base/text.h"

namespace tarmill::selection {
namespace {

using Ingredient = shards::Dataset::Ingredient;

std::shared_ptr<const order::Classes> classes_to_balance(const FoundSource& source,
                                                         const shards::Dataset& dataset) {
  if (source.spec.balance == 0) return nullptr;
  constexpr std::int64_t kMaxBalanced = std::numeric_limits<std::uint32_t>::max();
  if (dataset.size() > kMaxBalanced) {
    throw UsageError("{}: balance takes at most {} samples. Cut them into several sources.",
                     source.name(), format_count(kMaxBalanced));
  }
  std::vector<std::int32_t> labels;
  labels.reserve(static_cast<std::size_t>(dataset.size()));
  for (std::int64_t number = 0; number < dataset.size(); ++number) {
    const shards::SampleRef sample = dataset[number];
    labels.push_back(sample.label());
    if (labels.back() >= 0) continue;
    throw UsageError(
        "{}: '{}' has no label, which balance needs. Name its field with data.fields.label, or add "
        "where: {{label: {{min: 0}}}}.",
        sample.shard_name(), printable(sample.key()));
  }
  return std::make_shared<const order::Classes>(labels, source.spec.balance);
}

std::vector<std::uint64_t> weights_of(
    std::span<const FoundSource> sources,
    std::span<const std::shared_ptr<const shards::Dataset>> datasets) {
  std::vector<double> weights(sources.size());
  for (std::size_t i = 0; i < sources.size(); ++i)
    weights[i] = sources[i].spec.weight.value_or(static_cast<double>(datasets[i]->size()));
  return order::whole_weights(weights);
}

// The source's highest label in the mix, or a bound on that.
int top_label_of(const Ingredient& ingredient) {
  const shards::DatasetInfo& own = ingredient.dataset->info();
  if (ingredient.labels.empty() || own.top_label < 0) return own.top_label;
  if (std::cmp_greater_equal(own.top_label, ingredient.labels.size())) {
    throw UsageError(
        "{}: '{}' has the label {}, which has no class name to be joined by. Add it to the "
        "_info.json.",
        own.top_label_shard, printable(own.top_label_key), own.top_label);
  }
  return std::ranges::max(
      std::span(ingredient.labels).first(static_cast<std::size_t>(own.top_label) + 1));
}

// One source whose samples are all drawn alike keeps the fingerprint that they would have in shards
// of their own.
std::uint64_t fingerprint_of(std::span<const Ingredient> ingredients) {
  const Ingredient& first = ingredients.front();
  if (ingredients.size() == 1 && !first.sampling.classes && first.labels.empty())
    return first.dataset->info().fingerprint;
  std::uint64_t hash = 0;
  for (const auto& [dataset, labels, sampling] : ingredients) {
    hash = hash_bytes(
        bytes_of<std::uint64_t>(std::array{dataset->info().fingerprint, sampling.weight}), hash);
    hash = hash_bytes(bytes_of<std::int32_t>(labels), hash);
    if (sampling.classes) hash = hash_bytes(bytes_of(sampling.classes->weights()), hash);
  }
  return hash;
}

void add_to(shards::Catalogue& catalogue, const Ingredient& ingredient,
            shards::SourceSummary summary) {
  shards::DatasetInfo& info = catalogue.info;
  const shards::DatasetInfo& own = ingredient.dataset->info();
  info.samples += own.samples;
  info.sorted_by_class = info.sorted_by_class || own.sorted_by_class;
  info.is_counted = info.is_counted || own.is_counted;
  if (const int top_label = top_label_of(ingredient); top_label > info.top_label) {
    info.top_label = top_label;
    info.top_label_shard = own.top_label_shard;
    info.top_label_key = own.top_label_key;
  }
  info.shards.insert(info.shards.end(), own.shards.begin(), own.shards.end());
  ByteWriter signature;
  signature.put<std::uint64_t>(own.shards_signature);
  signature.put_text(summary.rules + summary.lists);
  signature.append(bytes_of<std::int32_t>(ingredient.labels));
  info.shards_signature = hash_bytes(signature.view(), info.shards_signature) | 1U;
  info.sources.push_back(std::move(summary));
  catalogue.skipped.add(ingredient.dataset->skipped());
}

}  // namespace

std::shared_ptr<const shards::Dataset> mix(
    std::span<const FoundSource> sources,
    std::span<const std::shared_ptr<const shards::Dataset>> datasets, const ClassNames& classes) {
  const std::vector<std::uint64_t> weights = weights_of(sources, datasets);
  const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
  shards::Catalogue catalogue{.info = {.class_names = classes.names, .top_label = -1}};
  std::vector<Ingredient> ingredients;
  double mean_bytes = 0;
  for (std::size_t i = 0; i < sources.size(); ++i) {
    const auto balanced = classes_to_balance(sources[i], *datasets[i]);
    const double share = static_cast<double>(weights[i]) / total;
    ingredients.push_back({.dataset = datasets[i],
                           .labels = classes.labels[i],
                           .sampling = {.weight = weights[i], .classes = balanced}});
    add_to(catalogue, ingredients.back(),
           {.name = sources[i].name(),
            .rules = sources[i].spec.rules(),
            .lists = sources[i].lists.hashes(),
            .samples = datasets[i]->size(),
            .share = share,
            .most_passes = balanced ? balanced->most_passes() : 0});
    mean_bytes += share * static_cast<double>(datasets[i]->mean_needed_bytes());
  }
  shards::DatasetInfo& info = catalogue.info;
  info.fingerprint = fingerprint_of(ingredients);
  info.layout = shards::layout_of(info.shards);
  info.needed_bytes = static_cast<std::uint64_t>(mean_bytes * static_cast<double>(info.samples));
  return std::make_shared<const shards::Dataset>(std::move(catalogue), ingredients);
}

}  // namespace tarmill::selection
