#pragma once

#include <fmt/ranges.h>

#include <map>
#include <set>

#include "common/base/hash.h"
#include "common/client/client.h"
#include "common/recipe/recipe.h"
#include "common/recipe/yaml.h"
#include "common/shards/index_store.h"
#include "common/shards/tar_reader.h"
#include "tests/loader/server/running_server.h"
#include "tests/support/images.h"
#include "trainer/reinforcement/sidecars.h"

namespace tarmill::trainer::reinforcement {

inline constexpr int kClasses = 60'000;
inline constexpr int kSide = 14;

inline ByteView pixels_in(const batch::Batch& batch, std::size_t index) {
  const ByteView all = batch[batch::Batch::kImages].bytes;
  const std::size_t each = all.size() / static_cast<std::size_t>(batch.count());
  return all.subspan(index * each, each);
}

// A fake teacher: its classes are hashes of the pixels, so they reveal any change to any pixel.
inline std::vector<std::int64_t> classes_for(ByteView pixels, int top) {
  std::vector<std::int64_t> classes(top);
  for (int k = 0; k < top; ++k)
    classes[k] = static_cast<std::int64_t>(hash_bytes(pixels, k) % kClasses);
  return classes;
}

inline batch::TopK hash_pixels(const batch::Batch& batch, int top) {
  batch::TopK scores;
  for (std::size_t i = 0; std::cmp_less(i, batch.count()); ++i) {
    std::ranges::copy(classes_for(pixels_in(batch, i), top), std::back_inserter(scores.classes));
    for (int k = 0; k < top; ++k) scores.probabilities.push_back(0.5F / static_cast<float>(1 << k));
  }
  return scores;
}

/// One sample as a trainer receives it.
struct ServedSample {
  std::int64_t number;  // In the dataset.
  std::int64_t label;
  float weight;
  Bytes pixels;
  std::vector<std::int64_t> classes;  // Without padding.
  float first_share;

  [[nodiscard]] bool is_plain() const { return classes == std::vector{label} && first_share == 1; }
  [[nodiscard]] bool is_as_scored() const {
    return classes == classes_for(pixels, static_cast<int>(classes.size())) &&
           first_share == static_cast<float>(32767.0 / 65535);
  }
  bool operator==(const ServedSample&) const = default;
};

using Members = std::vector<std::pair<std::string, Bytes>>;

inline Members members_in(const Path& tar) {
  const auto object = storage::open_object(tar);
  shards::TarReader reader(*object, shards::TarReader::kWideWindow);
  Members members;
  while (const auto member = reader.next()) {
    const ByteView data = reader.data(*member);
    members.emplace_back(member->name, Bytes(data.begin(), data.end()));
  }
  return members;
}

inline void edit_members(const Path& path, const std::function<void(Members&)>& edit) {
  Members members = members_in(path);
  edit(members);
  std::filesystem::remove(shards::index_beside(path));
  const File file(path, O_WRONLY | O_TRUNC);
  shards::TarWriter tar([&](ByteView bytes) { file.write(bytes); });
  for (const auto& [name, data] : members) tar.add(name, data);
  tar.finish();
}

inline std::map<std::string, Bytes> files_in(const Path& folder) {
  std::map<std::string, Bytes> files;
  for (const Path& path : list_folder(folder)) files[path.filename()] = read_file(path);
  return files;
}

class Reinforcement : public testing::Test {
 protected:
  using Change = std::function<void(SetPlan&)>;

  void write(const std::string& name, const std::string& section, const Change& change = {},
             const Scorer& score = hash_pixels) {
    const loader::server::RunningServer server(
        loader::server::kAnyPort,
        loader::server::ServedDatasets({.sources = {.train = {{.shards = shards}}}}),
        {.threads = 2});
    const auto source = client::connect_to_loaders({server.endpoint()});
    recipe::Value config = recipe::parse_yaml(fmt::format("{{size: {}, {}}}", kSide, section));
    SetPlan plan{
        .folder = folder / name,
        .config = read_reinforce(recipe::Setting(config, "reinforce")),
        .stream = {.micro = 32},
        .dataset = source->describe(shards::Split::train, {}, {}).value_or(shards::DatasetInfo()),
        .classes = kClasses,
        .teachers = {{.name = "hash", .weights_hash = 1}},
        .normalization = "none"};
    if (change) change(plan);
    write_sidecars(*source, plan, score, {});
  }

  Path make(const std::string& name, const std::string& section, const Change& change = {}) {
    write(name, section, change);
    finish_set(folder / name);
    return folder / name;
  }

  /// Returns the first `count` samples that a trainer gets from a recipe with these sets.
  std::vector<ServedSample> train(const std::vector<Path>& sets, int count, double chance = 1,
                                  const std::string& more = "seed=0",
                                  const loader::pipeline::PipelineOptions& options = {}) {
    recipe::Value recipe =
        recipe::RecipeArguments(
            std::vector<std::string>{
                fmt::format("data={{train: [{}], cache: none, shuffle: {{run: 4}}}}",
                            fmt::join(shards, ", ")),
                fmt::format("objective={{name: dr, p: {}, sets: [{}]}}", chance,
                            fmt::join(std::vector<std::string>(sets.begin(), sets.end()), ", ")),
                fmt::format("augment.train=[{{center_crop: {{size: {}}}}}]", kSide),
                "batch={micro: 5, global: 5}", more})
            .load();
    const recipe::Setting root = recipe::open_recipe(recipe);
    const loader::server::RunningServer server(
        loader::server::kAnyPort,
        loader::server::ServedDatasets(batch::read_data(root, shards::Split::train)), options);
    const auto source = client::connect_to_loaders({server.endpoint()});
    described = source->describe(shards::Split::train, {}, {}).value_or(shards::DatasetInfo());
    const batch::StreamConfig stream = batch::resolve_stream(root, described, 1);
    source->set_plan(stream.job(shards::Split::train, described),
                     {.micro = stream.micro, .stride = stream.micro, .end = count});
    std::vector<ServedSample> served;
    while (std::ssize(served) < count) add_samples(source->next({}), served);
    return served;
  }

  static void add_samples(const batch::Batch& batch, std::vector<ServedSample>& served) {
    const auto top = static_cast<std::size_t>(batch[batch::Batch::kTargetClasses].shape.at(1));
    const auto shares = batch[batch::Batch::kTargetShares].values<float>();
    for (std::size_t i = 0; std::cmp_less(i, batch.count()); ++i) {
      const ByteView pixels = pixels_in(batch, i);
      served.push_back({.number = batch[batch::Batch::kSamples].values<std::int64_t>()[i],
                        .label = batch[batch::Batch::kLabels].values<std::int64_t>()[i],
                        .weight = batch[batch::Batch::kWeights].values<float>()[i],
                        .pixels = {pixels.begin(), pixels.end()},
                        .first_share = shares[i * top]});
      for (std::size_t k = i * top; k < (i + 1) * top && shares[k] > 0; ++k) {
        served.back().classes.push_back(
            batch[batch::Batch::kTargetClasses].values<std::int64_t>()[k]);
      }
    }
  }

  template <class Kind>
  std::string error_of(const std::vector<Path>& sets, const std::string& more = "seed=0") {
    return message_of<Kind>([&] { return train(sets, 20, 1, more); });
  }

  static std::size_t distinct(const std::vector<ServedSample>& served) {
    std::set<Bytes> images;
    for (const ServedSample& sample : served) images.insert(sample.pixels);
    return images.size();
  }

  TempFolder folder;
  std::vector<std::string> shards{write_png_shard(folder / "a.tar", 0, 11),
                                  write_png_shard(folder / "b.tar", 11, 1),
                                  write_png_shard(folder / "c.tar", 12, 8)};
  shards::DatasetInfo described;
};

}  // namespace tarmill::trainer::reinforcement
