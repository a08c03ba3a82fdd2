#include "common/shards/npy.h"

#include <algorithm>
#include <array>

#include "common/base/text.h"

namespace tarmill::shards {
namespace {

constexpr std::string_view kNpyMagic = "\x93NUMPY";
constexpr auto kNumberTypes = std::to_array<std::string_view>(
    {"b1", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8", "c8", "c16"});

[[noreturn]] void throw_bad_npy_header() {
  throw DataError("is an npy file with a damaged header");
}

// The header is a Python dict. Returns what follows the colon after `key`.
std::string_view after_key(std::string_view header, std::string_view key) {
  const std::size_t colon = header.find(':', header.find(key));
  if (colon == std::string_view::npos) throw_bad_npy_header();
  return trimmed(header.substr(colon + 1));
}

// Reads a type such as '<f4', and returns whether it is big-endian.
bool read_number_type(std::string_view text, NumberArray& array) {
  if (text.starts_with('[')) throw DataError("holds records, and not plain numbers");
  const std::size_t end = text.size() < 3 ? std::string_view::npos : text.find(text.front(), 2);
  if (end == std::string_view::npos || !is_among(text[1], "<>|=")) throw_bad_npy_header();
  const std::string_view type = text.substr(2, end - 2);
  if (type.starts_with('O')) throw DataError("holds Python objects, which are never unpickled");
  if (std::ranges::find(kNumberTypes, type) == kNumberTypes.end())
    throw DataError("holds the type {}, which no tensor has", printable(type.substr(0, 16)));
  array.kind = type.front();
  array.item_bytes = static_cast<int>(parse_integer(type.substr(1)).value_or(0));
  return text[1] == '>';
}

std::vector<std::int64_t> read_shape(std::string_view text) {
  const std::size_t end = text.find(')');
  if (!text.starts_with('(') || end == std::string_view::npos) throw_bad_npy_header();
  auto lengths = split(text.substr(1, end - 1), ",");
  if (trimmed(lengths.back()).empty()) lengths.pop_back();
  if (lengths.size() > NumberArray::kMaxRank)
    throw DataError("holds an array of over {} dimensions", NumberArray::kMaxRank);
  std::vector<std::int64_t> shape;
  for (std::string_view length : lengths) {
    if (length.ends_with('L')) length.remove_suffix(1);  // As Python 2 wrote it.
    shape.push_back(parse_integer(trimmed(length)).value_or(-1));
    if (shape.back() < 0) throw_bad_npy_header();
  }
  return shape;
}

std::uint64_t data_bytes(const NumberArray& array) {
  // An empty array's other lengths must be in range too, since a tensor has strides for them.
  constexpr std::int64_t kMaxSpan = std::int64_t{1} << 40;
  std::int64_t span = array.item_bytes;
  for (const std::int64_t length : array.shape) {
    if (length > kMaxSpan / span) throw_bad_npy_header();
    span *= std::max<std::int64_t>(length, 1);
  }
  return std::ranges::count(array.shape, 0) > 0 ? 0 : static_cast<std::uint64_t>(span);
}

Bytes row_major(ByteView column_major, const NumberArray& array) {
  const auto item = static_cast<std::size_t>(array.item_bytes);
  Bytes data(column_major.size());
  for (std::size_t from = 0; from < data.size() / item; ++from) {
    std::size_t to = 0;
    std::size_t rest = from;
    for (const auto length : array.shape) {
      const auto size = static_cast<std::size_t>(length);
      to = to * size + std::exchange(rest, rest / size) % size;
    }
    std::memcpy(&data[to * item], &column_major[from * item], item);
  }
  return data;
}

void swap_bytes(NumberArray& array) {
  const int number_bytes = array.kind == 'c' ? array.item_bytes / 2 : array.item_bytes;
  for (auto number = array.data.begin(); number != array.data.end(); number += number_bytes)
    std::reverse(number, number + number_bytes);
}

}  // namespace

NumberArray parse_npy(ByteView bytes) {
  // NumPy itself refuses a longer header.
  constexpr std::size_t kMaxHeaderBytes = 10'000;
  constexpr std::size_t kLongestPreamble = 12;
  if (!text_of(bytes).starts_with(kNpyMagic)) throw DataError("is not an npy file");
  if (bytes.size() < kLongestPreamble) throw DataError("is cut short");
  ByteReader in(bytes.subspan(kNpyMagic.size()));
  const int version = in.take(2).front();
  if (version < 1 || version > 3)
    throw DataError("is of npy version {}, which is unknown", version);
  const std::size_t header_bytes = version == 1 ? in.get<std::uint16_t>() : in.get<std::uint32_t>();
  if (header_bytes > kMaxHeaderBytes) throw_bad_npy_header();
  if (header_bytes > in.remaining()) throw DataError("is cut short");
  const std::string_view header = text_of(in.take(header_bytes));

  NumberArray array;
  const bool is_big_endian = read_number_type(after_key(header, "descr"), array);
  array.shape = read_shape(after_key(header, "shape"));
  const std::uint64_t size = data_bytes(array);
  if (size > in.remaining())
    throw DataError("is cut short: it has {} of {} bytes of data", in.remaining(), size);
  const ByteView data = in.take(size);
  array.data = after_key(header, "fortran_order").starts_with("True")
                   ? row_major(data, array)
                   : Bytes(data.begin(), data.end());
  if (is_big_endian) swap_bytes(array);
  return array;
}

}  // namespace tarmill::shards
