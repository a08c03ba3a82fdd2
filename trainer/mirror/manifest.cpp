#include "trainer/mirror/manifest.h"

#include "common/base/json.h"
#include "common/base/text.h"
#include "common/storage/object.h"
#include "trainer/mirror/stamp.h"

// The field names in this file are part of the mirror's format, and must never change.

namespace tarmill::trainer::mirror {
namespace {

constexpr int kMirrorVersion = 1;

Json json_of(const StoredFile& file) {
  return {{"file", file.name}, {"size", file.size}, {"hash", format_hash(file.hash)}};
}

std::uint64_t hash_in(const Json& json, const char* field) {
  return parse_hash(json.at(field).get<std::string>()).value_or(0);
}

StoredFile file_in(const Json& json) {
  StoredFile file{.name = json.at("file"), .size = json.at("size"), .hash = hash_in(json, "hash")};
  if (!Stamp::of(file.name)) throw DataError("it names a file that is not the mirror's");
  return file;
}

// Empty if the text is torn or damaged.
std::optional<Manifest> decode_manifest(const std::string& text, const Mirror& mirror) {
  try {
    const Json json = Json::parse(text);
    if (json.at("version") != kMirrorVersion) {
      throw UsageError("{}: has format version {}, and this program reads {}. Upgrade tarmill.",
                       mirror.name(), to_text(json.at("version")), kMirrorVersion);
    }
    Manifest manifest{
        .run = hash_in(json, "run"), .start = hash_in(json, "start"), .best = json.at("best")};
    for (const Json& entry : json.at("checkpoints")) {
      manifest.checkpoints.push_back({.file = file_in(entry),
                                      .samples = entry.at("samples"),
                                      .seconds = entry.at("seconds"),
                                      .start = hash_in(entry, "start")});
    }
    for (const Json& piece : json.at("events")) manifest.events.push_back(file_in(piece));
    if (!json.at("recipe").is_null()) manifest.recipe = file_in(json.at("recipe"));
    return manifest;
  } catch (const Json::exception&) {
    return std::nullopt;
  } catch (const DataError&) {
    return std::nullopt;
  }
}

}  // namespace

std::vector<std::string> Manifest::file_names() const {
  std::vector<std::string> names;
  if (recipe) names.push_back(recipe->name);
  for (const StoredCheckpoint& stored : checkpoints) names.push_back(stored.file.name);
  for (const StoredFile& piece : events) names.push_back(piece.name);
  return names;
}

std::string encode_manifest(const Manifest& manifest) {
  Json json{{"version", kMirrorVersion},
            {"run", format_hash(manifest.run)},
            {"start", format_hash(manifest.start)},
            {"checkpoints", Json::array()},
            {"best", manifest.best},
            {"events", Json::array()},
            {"recipe", manifest.recipe ? json_of(*manifest.recipe) : Json()}};
  for (const auto& [file, samples, seconds, start] : manifest.checkpoints) {
    Json entry = json_of(file);
    entry.update({{"samples", samples}, {"seconds", seconds}, {"start", format_hash(start)}});
    json["checkpoints"].push_back(std::move(entry));
  }
  for (const StoredFile& piece : manifest.events) json["events"].push_back(json_of(piece));
  return to_text(json) + "\n";
}

std::optional<Manifest> read_manifest(const Mirror& mirror, const std::stop_token& stop) {
  // A live writer may replace a manifest between the listing and the read.
  std::vector<std::string> names = mirror.list(Area::manifests, stop);
  for (std::vector<std::string> tried; names != tried;) {
    tried = names;
    for (std::size_t i = tried.size(); i-- > 0 && names == tried;) {
      try {
        const std::string text = mirror.read(Area::manifests, tried[i], stop);
        if (auto manifest = decode_manifest(text, mirror)) return manifest;
      } catch (const storage::NotFound&) {
        names = mirror.list(Area::manifests, stop);
        if (names == tried) throw;
      }
    }
  }
  if (mirror.list(Area::files, stop).empty()) return std::nullopt;
  if (mirror.list(Area::manifests, stop) != names) return read_manifest(mirror, stop);
  throw DataError(
      "{}: the mirror's manifest is lost or damaged. Copy the newest checkpoint from its files/ to "
      "the run folder's checkpoints/, and then empty the mirror.",
      mirror.name());
}

}  // namespace tarmill::trainer::mirror
