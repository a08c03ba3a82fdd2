#pragma once

#include <algorithm>
#include <bit>
#include <concepts>
#include <cstdint>
#include <cstring>
#include <iterator>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "common/base/error.h"

namespace tarmill {

static_assert(std::endian::native == std::endian::little, "Every tarmill format is little-endian");

using Bytes = std::vector<std::uint8_t>;
using ByteView = std::span<const std::uint8_t>;

template <class T>
[[nodiscard]] ByteView bytes_of(std::span<const T> values) {
  return {reinterpret_cast<const std::uint8_t*>(values.data()), values.size_bytes()};
}

[[nodiscard]] inline ByteView bytes_of(std::string_view text) { return bytes_of<char>(text); }

[[nodiscard]] inline std::string_view text_of(ByteView bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

/// Grows `values` to at least `size`. It never shrinks them, so that memory which is reused is
/// not cleared again.
template <class T>
void grow_to(std::vector<T>& values, std::size_t size) {
  if (values.size() < size) values.resize(size);
}

/// Builds a binary message. Name the integer's type at each call: it is part of the format.
class ByteWriter {
 public:
  template <std::integral T>
  void put(std::type_identity_t<T> value) {
    append(bytes_of<T>({&value, 1}));
  }

  /// Writes a 32-bit length, then the text.
  void put_text(std::string_view text) {
    put<std::uint32_t>(static_cast<std::uint32_t>(text.size()));
    append(bytes_of(text));
  }

  void append(ByteView bytes) {
    const std::size_t start = bytes_.size();
    bytes_.resize(start + bytes.size());
    std::ranges::copy(bytes, std::span(bytes_).subspan(start).begin());
  }

  [[nodiscard]] ByteView view() const { return bytes_; }
  [[nodiscard]] Bytes take() && { return std::move(bytes_); }

 private:
  Bytes bytes_;
};

/// Reads what `ByteWriter` wrote, and throws `DataError` rather than pass the end.
/// Views that it returns point into the bytes it was given.
class ByteReader {
 public:
  explicit ByteReader(ByteView bytes) : rest_(bytes) {}

  template <std::integral T>
  [[nodiscard]] T get() {
    T value{};
    std::memcpy(&value, take(sizeof(T)).data(), sizeof(T));
    return value;
  }

  [[nodiscard]] std::string_view get_text() { return text_of(take(get<std::uint32_t>())); }

  [[nodiscard]] ByteView take(std::size_t count) {
    if (count > rest_.size()) throw DataError("it ends {} bytes early", count - rest_.size());
    return std::exchange(rest_, rest_.subspan(count)).first(count);
  }

  [[nodiscard]] std::size_t remaining() const { return rest_.size(); }
  [[nodiscard]] bool at_end() const { return rest_.empty(); }

 private:
  ByteView rest_;
};

}  // namespace tarmill
