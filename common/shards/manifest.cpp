#include "common/shards/manifest.h"

#include <numeric>

#include "common/base/json.h"
#include "common/base/text.h"
#include "common/storage/location.h"

namespace tarmill::shards {
namespace {

constexpr int kManifestVersion = 1;
constexpr std::uint64_t kMaxManifestBytes = 256'000'000;

}  // namespace

std::unique_ptr<storage::Object> find_json_file(const std::string& name,
                                                const storage::StorageOptions& storage) {
  auto file = storage::find_object(name, storage);
  // Some servers answer any name with a page, or with the shard that the query names.
  const bool is_stray =
      file && !storage::is_local(name) && file->has_ranges() &&
      !trimmed(without_byte_order_mark(text_of(storage::read_start(*file, 64)))).starts_with('{');
  return is_stray ? nullptr : std::move(file);
}

std::optional<Manifest> read_manifest(const std::string& folder,
                                      const storage::StorageOptions& storage) {
  const auto file = find_json_file(storage::name_in(folder, std::string(kManifestName)), storage);
  if (!file) return std::nullopt;
  try {
    const Json json = Json::parse(storage::read_whole(*file, kMaxManifestBytes));
    if (json.value("tarmill_version", kManifestVersion) > kManifestVersion) {
      throw DataError("{}: was written by a newer tarmill. Upgrade to read it.", file->name());
    }
    Manifest manifest;
    manifest.name = json.value("name", "");
    manifest.classes = json.value("classes", std::vector<std::string>{});
    manifest.label_lists = json.value("label_lists", "");
    for (const auto& [name, entry] : json.at("splits").items()) {
      if (name != "train" && name != "val" && name != "validation") continue;
      manifest.splits[name == "train" ? Split::train : Split::val] = {
          .filenames = entry.at("filenames"),
          .lengths = entry.value("shard_lengths", std::vector<std::int64_t>{}),
          .alt_label = entry.value("alt_label", Json()).is_null() ? "" : entry.at("alt_label")};
    }
    return manifest;
  } catch (const Json::exception& error) {
    throw DataError("{}: is not a list of shards ({}). Copy it again, or move it away.",
                    file->name(), error.what());
  }
}

std::string encode_manifest(const Manifest& manifest) {
  Json splits = Json::object();
  for (const Split split : kSplits) {
    const ShardList& list = manifest.splits[split];
    if (list.filenames.empty()) continue;
    splits[name_of(split)] = {
        {"name", name_of(split)},
        {"num_samples", std::reduce(list.lengths.begin(), list.lengths.end())},
        {"filenames", list.filenames},
        {"shard_lengths", list.lengths}};
    if (!list.alt_label.empty()) splits[name_of(split)]["alt_label"] = list.alt_label;
  }
  Json json{{"tarmill_version", kManifestVersion},
            {"name", manifest.name},
            {"splits", splits},
            {"classes", manifest.classes}};
  if (!manifest.label_lists.empty()) json["label_lists"] = manifest.label_lists;
  return to_text(json, 1) + "\n";
}

}  // namespace tarmill::shards
