#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/bytes.h"

namespace tarmill {

enum class DType : std::uint8_t { u8 = 1, i64 = 2, f32 = 3 };

[[nodiscard]] constexpr std::size_t size_of(DType dtype) {
  if (dtype == DType::u8) return 1;
  return dtype == DType::i64 ? 8 : 4;
}

/// A dense row-major array that shares its memory, so that pixels are never copied on the way from
/// the decoder to the socket, or from the socket to a tensor.
struct Array {
  DType dtype = DType::u8;
  std::vector<std::int64_t> shape;
  std::span<std::uint8_t> bytes;  // Aligned for `dtype`.
  std::shared_ptr<void> owner;

  template <class T>
  [[nodiscard]] static Array holding(DType dtype, std::vector<T> values) {
    auto owner = std::make_shared<std::vector<T>>(std::move(values));
    return {.dtype = dtype,
            .shape = {std::ssize(*owner)},
            .bytes = {reinterpret_cast<std::uint8_t*>(owner->data()), owner->size() * sizeof(T)},
            .owner = owner};
  }

  template <class T>
  [[nodiscard]] std::span<const T> values() const {
    return {reinterpret_cast<const T*>(bytes.data()), bytes.size() / sizeof(T)};
  }
};

/// A sample whose picture could not be decoded. It keeps its place, with weight 0.
struct BadSample {
  std::int64_t sample = 0;
  std::string shard;
  std::string key;
  std::string reason;

  [[nodiscard]] std::string description() const {
    return fmt::format("{}: the picture of '{}' is bad, and has weight 0: {}", shard, key, reason);
  }
};

/// The samples at consecutive positions from `first`. Fields are named so that more can be added.
struct Batch {
  static constexpr std::string_view kImages = "images";        // u8 [count, height, width, 3]
  static constexpr std::string_view kLabels = "labels";        // i64 [count]
  static constexpr std::string_view kWeights = "weights";      // f32 [count]
  static constexpr std::string_view kPositions = "positions";  // i64 [count]
  static constexpr std::string_view kSamples = "samples";  // i64 [count]: numbers in the dataset
  // With reinforcement sets. A sample with no stored view has its label with a share of 1. Entries
  // with a share of 0 are padding, whose class may repeat another.
  static constexpr std::string_view kTargetClasses = "target_classes";  // i64 [count, K]
  static constexpr std::string_view kTargetShares = "target_shares";    // f32 [count, K]
  // For a job that makes views.
  static constexpr std::string_view kViews =
      "views";  // u8 [count, bytes]: records up to the target
  static constexpr std::string_view kSourceSizes = "source_sizes";  // i64 [count, 2]
  static constexpr std::string_view kKeys = "keys";  // u8: each sample's, as `put_text` writes it

  std::int64_t first = 0;
  std::map<std::string, Array, std::less<>> fields;
  std::vector<BadSample> bad;

  [[nodiscard]] const Array& operator[](std::string_view name) const {
    const auto field = fields.find(name);
    if (field == fields.end()) throw DataError("the loader sent a batch with no {}.", name);
    return field->second;
  }

  [[nodiscard]] std::int64_t count() const { return (*this)[kLabels].shape.at(0); }
};

}  // namespace tarmill
