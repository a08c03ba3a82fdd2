#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/array.h"
#include "common/base/bytes.h"

namespace tarmill::batch {

/// A sample whose content turned out to be wrong. It keeps its position in the batch, with weight
/// 0, unless the job replaces bad samples.
struct BadSample {
  std::int64_t sample = 0;
  std::string shard;
  std::string key;
  std::string reason;

  [[nodiscard]] std::string description(std::string_view fate = "has weight 0") const {
    return fmt::format("{}: the sample '{}' is bad, and {}: {}", shard, key, fate, reason);
  }
};

/// Whether a field holds images: u8 [count, height, width, 3], or that for each of several views.
/// Only such fields travel in shared memory.
[[nodiscard]] inline bool holds_images(const Array& field) {
  return field.dtype == DType::u8 && field.shape.size() >= 4;
}

/// The samples at consecutive positions from `first`. Each output has its own fields.
struct Batch {
  static constexpr std::string_view kWeights = "weights";      // f32 [count]
  static constexpr std::string_view kPositions = "positions";  // i64 [count]
  static constexpr std::string_view kSamples = "samples";  // i64 [count]: numbers in the dataset
  // The next two fields are the default outputs.
  static constexpr std::string_view kImages = "images";  // u8 [count, height, width, 3]
  static constexpr std::string_view kLabels = "labels";  // i64 [count]
  // Stands for `kLabels` where a sample has a list of them. Only `as_labelled` makes it.
  static constexpr std::string_view kLabelLists = "label_lists";  // f32 [count, classes]: 0 or 1
  // The next two fields come with reinforcement sets. A sample with no stored view has its label
  // with a share of 1. Entries with a share of 0 are padding, whose class may repeat another.
  static constexpr std::string_view kTargetClasses = "target_classes";  // i64 [count, K]
  static constexpr std::string_view kTargetShares = "target_shares";    // f32 [count, K]
  // The next three fields come with a job that makes views. `kViews` holds each view's record
  // without its target, and `kKeys` each sample's key as `put_text` writes it.
  static constexpr std::string_view kViews = "views";               // u8 [count, bytes]
  static constexpr std::string_view kSourceSizes = "source_sizes";  // i64 [count, 2]
  static constexpr std::string_view kKeys = "keys";                 // u8

  std::int64_t first = 0;
  std::map<std::string, Array, std::less<>> fields;
  std::vector<BadSample> bad;

  [[nodiscard]] const Array& operator[](std::string_view name) const {
    const auto field = fields.find(name);
    if (field == fields.end()) throw DataError("the loader sent a batch with no {}.", name);
    return field->second;
  }

  [[nodiscard]] std::int64_t count() const { return (*this)[kWeights].shape.at(0); }
};

}  // namespace tarmill::batch
