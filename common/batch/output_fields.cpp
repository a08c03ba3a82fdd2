#include "common/batch/output_fields.h"

#include <array>
#include <bit>

namespace tarmill::batch {
namespace {

constexpr std::int64_t kAbsent = -1;

std::string sizes_field(const std::string& field) { return "sizes/" + field; }

}  // namespace

std::string_view name_of(Form form) {
  constexpr auto kNames =
      std::to_array<std::string_view>({"images", "numbers", "text", "json", "bytes", "arrays"});
  return kNames.at(static_cast<std::size_t>(form));
}

void add_list(Batch& batch, const std::string& field, std::span<const std::optional<Bytes>> items) {
  std::vector<std::int64_t> sizes;
  std::size_t total = 0;
  for (const auto& item : items) {
    sizes.push_back(item ? std::ssize(*item) : kAbsent);
    total += item ? item->size() : 0;
  }
  Bytes data;
  data.reserve(total);
  for (const auto& item : items) {
    if (item) data.insert(data.end(), item->begin(), item->end());
  }
  batch.fields.emplace(field, Array::holding(DType::u8, std::move(data)));
  batch.fields.emplace(sizes_field(field), Array::holding(DType::i64, std::move(sizes)));
}

std::vector<std::optional<ByteView>> list_in(const Batch& batch, const std::string& field) {
  const Array& sizes = batch[sizes_field(field)];
  if (sizes.dtype != DType::i64) throw DataError("the loader sent {} in the wrong form.", field);
  ByteReader data(batch[field].bytes);
  std::vector<std::optional<ByteView>> items;
  for (const std::int64_t size : sizes.values<std::int64_t>()) {
    items.push_back(size == kAbsent ? std::nullopt
                                    : std::optional(data.take(static_cast<std::size_t>(size))));
  }
  return items;
}

Bytes encode_array_item(const shards::NumberArray& array) {
  ByteWriter out;
  out.put<char>(array.kind);
  out.put<std::uint8_t>(static_cast<std::uint8_t>(array.item_bytes));
  out.put<std::uint8_t>(static_cast<std::uint8_t>(array.shape.size()));
  out.append(bytes_of<std::int64_t>(array.shape));
  out.append(array.data);
  return std::move(out).take();
}

std::vector<std::int64_t> shape_of_array_item(ByteView item) {
  ByteReader in(item);
  std::vector<std::int64_t> shape(in.take(3).back());
  for (std::int64_t& length : shape) length = in.get<std::int64_t>();
  return shape;
}

std::vector<double> numbers_in_array_item(ByteView item) {
  ByteReader in(item);
  const std::string_view type = text_of(in.take(2));
  if (type != "i\x08" && type != "f\x04")
    throw DataError("a list of labels is neither int64 nor float32. Store it as JSON.");
  (void)in.take(in.get<std::uint8_t>() * sizeof(std::int64_t));
  std::vector<double> numbers;
  while (!in.at_end()) {
    numbers.push_back(type.front() == 'i' ? static_cast<double>(in.get<std::int64_t>())
                                          : std::bit_cast<float>(in.get<std::uint32_t>()));
  }
  return numbers;
}

}  // namespace tarmill::batch
