#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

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

  /// A one-dimensional array that owns `values`.
  template <class T>
  [[nodiscard]] static Array holding(DType dtype, std::vector<T> values) {
    auto owner = std::make_shared<std::vector<T>>(std::move(values));
    return {.dtype = dtype,
            .shape = {std::ssize(*owner)},
            .bytes = {reinterpret_cast<std::uint8_t*>(owner->data()), owner->size() * sizeof(T)},
            .owner = owner};
  }

  /// A two-dimensional array of that many rows, which owns `values`.
  template <class T>
  [[nodiscard]] static Array table(DType dtype, std::vector<T> values, std::size_t rows) {
    Array array = holding(dtype, std::move(values));
    array.shape = {static_cast<std::int64_t>(rows),
                   array.shape[0] / static_cast<std::int64_t>(rows)};
    return array;
  }

  template <class T>
  [[nodiscard]] std::span<const T> values() const {
    return {reinterpret_cast<const T*>(bytes.data()), bytes.size() / sizeof(T)};
  }
};

}  // namespace tarmill
