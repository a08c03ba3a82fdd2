#include "trainer/weights/safetensors.h"

#include <algorithm>
#include <array>
#include <map>

#include "common/base/text.h"

namespace tarmill::trainer::weights {
namespace {

struct ListedTensor {
  std::string name;
  std::string dtype;
  std::vector<std::int64_t> shape;
  std::uint64_t begin = 0;
  std::uint64_t end = 0;
};

std::vector<std::int64_t> counts_in(const nlohmann::json& tensor, const char* key) {
  const auto list = tensor.find(key);
  const auto is_count = [](const nlohmann::json& item) {
    return item.is_number_unsigned() && std::in_range<std::int64_t>(item.get<std::uint64_t>());
  };
  if (list == tensor.end() || !list->is_array() || list->size() > kMaxAxes ||
      !std::all_of(list->begin(), list->end(), is_count)) {
    throw DataError("its header has a tensor with no proper {}", key);
  }
  return list->get<std::vector<std::int64_t>>();
}

std::vector<ListedTensor> list_tensors(const nlohmann::json& header) {
  if (!header.is_object()) throw DataError("its header is not a JSON object");
  if (header.size() > kMaxTensors) throw DataError("it lists over {} tensors", kMaxTensors);
  std::vector<ListedTensor> tensors;
  for (const auto& [name, tensor] : header.items()) {
    if (name == "__metadata__") continue;
    if (name.size() > kMaxTensorName) throw DataError("a name has {} bytes", name.size());
    const auto range = counts_in(tensor, "data_offsets");
    const auto dtype = tensor.find("dtype");
    if (range.size() != 2 || range[0] > range[1] || dtype == tensor.end() || !dtype->is_string()) {
      throw DataError("its header does not say where and what {} is", name);
    }
    tensors.push_back({name, dtype->get<std::string>(), counts_in(tensor, "shape"),
                       static_cast<std::uint64_t>(range[0]), static_cast<std::uint64_t>(range[1])});
  }
  return tensors;
}

nlohmann::json parse_header(const std::string& text) {
  // A parsed value takes far more room than its text.
  const auto values = std::ranges::count_if(text, [](char c) { return is_among(c, ",[{"); });
  if (std::cmp_greater(values, kMaxMetadataItems)) {
    throw DataError("its header has over {} values", kMaxMetadataItems);
  }
  return nlohmann::json::parse(text, nullptr, /*allow_exceptions=*/false);
}

}  // namespace

bool is_safetensors(std::string_view first_bytes) {
  return first_bytes.size() > kSafetensorsLengthBytes &&
         first_bytes[kSafetensorsLengthBytes] == '{' &&
         first_bytes[kSafetensorsLengthBytes - 1] == 0;
}

std::string format_safetensors_header(const Json& metadata,
                                      std::span<const Snapshot::Entry> entries) {
  Json header{{"__metadata__", metadata}};
  for (const Snapshot::Entry& entry : entries) {
    // `header[name]` would search all the earlier names.
    header.get_ref<Json::object_t&>().emplace_back(
        entry.name, Json{{"dtype", element_of(entry.dtype).safetensors},
                         {"shape", entry.shape},
                         {"data_offsets", {entry.offset, entry.offset + entry.size()}}});
  }
  std::string text = to_text(header);
  text.resize((text.size() + 7) / 8 * 8, ' ');
  return text;
}

void write_safetensors_header(std::string_view header, const AtomicFile& file) {
  ByteWriter start;
  start.put<std::uint64_t>(header.size());
  start.append(bytes_of(header));
  file.write(start.view());
}

std::string read_safetensors_header(const File& file) {
  const std::uint64_t size = file.status().size;
  std::array<std::uint8_t, kSafetensorsLengthBytes> first{};
  if (size < first.size()) throw DataError("it is {}", size == 0 ? "empty" : "cut short");
  file.read_at(0, first);
  const auto length = ByteReader(first).get<std::uint64_t>();
  if (length > std::min(kMaxMetadataBytes, size - first.size())) {
    throw DataError("it is cut short, or is not a safetensors file");
  }
  Bytes header(length);
  file.read_at(first.size(), header);
  return std::string(text_of(header));
}

std::vector<Snapshot::Entry> safetensors_entries(const nlohmann::json& header) {
  std::vector<Snapshot::Entry> entries;
  for (const ListedTensor& tensor : list_tensors(header)) {
    if (tensor.dtype != "F32" && tensor.dtype != "I64") {
      throw DataError("{} has the unknown type {}", tensor.name, tensor.dtype);
    }
    entries.push_back({.name = tensor.name,
                       .dtype = tensor.dtype == "I64" ? DType::i64 : DType::f32,
                       .shape = tensor.shape,
                       .offset = tensor.begin});
  }
  return entries;
}

StoredWeights open_safetensors(const File& file) {
  const std::string header = read_safetensors_header(file);
  const std::uint64_t start = kSafetensorsLengthBytes + header.size();
  const std::uint64_t data_size = file.status().size - start;
  StoredWeights stored;
  std::map<std::string, StorageExtent> extents;
  for (const auto& [name, dtype, shape, begin, end] : list_tensors(parse_header(header))) {
    const ElementType* element = find_element(&ElementType::safetensors, dtype);
    if (element == nullptr) refuse_tensor_type(name, dtype);
    if (end > data_size) throw DataError("{} lies past its end", name);
    const std::size_t count = Snapshot::Entry{name, DType::u8, shape}.size();
    if (count > data_size || count * element->size != end - begin) {
      throw DataError("the shape of {} does not match its size", name);
    }
    stored.tensors.push_back({name, element, shape, name, 0, row_major_strides(shape)});
    extents[name] = {.offset = start + begin, .size = end - begin};
  }
  if (stored.tensors.empty())
    throw UnsupportedFile("holds no tensors. Save the model's state_dict");
  stored.read = read_extents(file, std::move(extents));
  return stored;
}

void write_safetensors(const Snapshot& weights, const Json& metadata, const AtomicFile& file) {
  std::vector<Snapshot::Entry> entries = weights.entries();
  Snapshot::lay_out(entries);  // The snapshot's own offsets may leave gaps.
  write_safetensors_header(format_safetensors_header(metadata, entries), file);
  for (const Snapshot::Entry& entry : entries) {
    file.write(weights.data().subspan(weights.find(entry.name)->offset, entry.size()));
  }
}

}  // namespace tarmill::trainer::weights
