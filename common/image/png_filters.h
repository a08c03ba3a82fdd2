#pragma once

#include <cstddef>
#include <cstdint>

namespace tarmill::image {

enum class PngFilter : std::uint8_t { none, sub, up, average, paeth };

/// `unfilter_row` touches up to this many bytes beyond each of its rows.
inline constexpr std::size_t kPngRowSlack = 4;

/// Undoes a filter on the first `size` bytes of a row, whose pixels have 1 to 4 bytes.
void unfilter_row(PngFilter filter, std::size_t pixel_bytes, const std::uint8_t* filtered,
                  const std::uint8_t* above, std::size_t size, std::uint8_t* out);

}  // namespace tarmill::image
