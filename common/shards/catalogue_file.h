#pragma once

#include <set>
#include <span>
#include <string>
#include <vector>

#include "common/shards/catalogue.h"

/// The stored form of catalogues, which docs/formats.md specifies.
namespace tarmill::shards {

inline constexpr std::uint64_t kMaxCatalogueBytes = 1'000'000'000;

/// One list of shards, and the samples that some outputs would use of them.
struct StoredCatalogue {
  enum class Samples : std::uint8_t {
    labelled_images,
    all,
    as_keyed,  // Those for which the cache's entry is named.
  };

  Samples samples = Samples::as_keyed;
  std::string fields;  // `Fields::text` of the choice that gave the labels.
  /// For `all`: each different list of fields that a sample has, and whether all have a label.
  std::set<std::vector<std::string>> shapes;
  bool all_have_labels = false;
  Catalogue catalogue;

  /// Whether this is the catalogue of those shards, for those needs.
  [[nodiscard]] bool serves(std::span<const std::string> shards, const ShardAccess& access,
                            const Needs& needs) const;
};

[[nodiscard]] bool starts_like_a_catalogue(const storage::Object& file);

[[nodiscard]] Bytes encode_catalogues(std::span<const StoredCatalogue> catalogues);
/// Throws `DataError`, which names no file, unless `bytes` are sound.
[[nodiscard]] std::vector<StoredCatalogue> decode_catalogues(ByteView bytes);

}  // namespace tarmill::shards
