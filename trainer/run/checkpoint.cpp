#include "trainer/run/checkpoint.h"

#include <algorithm>
#include <array>

#include "common/base/hash.h"
#include "common/base/json.h"
#include "common/base/text.h"

namespace tarmill {
namespace {

constexpr int kCheckpointVersion = 1;
constexpr std::uint64_t kMaxHeaderBytes = 100'000'000;  // As in the safetensors library.
constexpr std::size_t kLengthBytes = 8;
constexpr std::size_t kChecksumDigits = 16;
// Inside a JSON string its quotes would be escaped, so this can only be the key itself.
constexpr std::string_view kChecksumKey = R"("checksum":")";

std::string header_for(const Checkpoint& checkpoint) {
  const Progress& progress = checkpoint.progress;
  Json header{{"__metadata__",
               {{"checksum", format_hash(0)},
                {"format", "pt"},
                {"tarmill_version", std::to_string(kCheckpointVersion)},
                {"samples", std::to_string(progress.agenda.samples)},
                {"recipe", progress.contract.recipe},
                {"classes", to_text(progress.contract.class_names)}}}};
  Progress rest = progress;
  rest.contract.recipe.clear();
  rest.contract.class_names.clear();
  header["__metadata__"]["progress"] = encode_progress(rest);
  for (const Snapshot::Entry& entry : checkpoint.snapshot.entries()) {
    header[entry.name] = {{"dtype", entry.dtype == DType::i64 ? "I64" : "F32"},
                          {"shape", entry.shape},
                          {"data_offsets", {entry.offset, entry.offset + entry.size()}}};
  }
  std::string text = to_text(header);
  text.resize((text.size() + 7) / 8 * 8, ' ');  // So that the tensors are aligned.
  return text;
}

void verify(std::string header, ByteView data, const Path& path) {
  const std::size_t key = header.find(kChecksumKey);
  if (key == std::string::npos) {
    if (header.find("tarmill_version") == std::string::npos && nlohmann::json::accept(header)) {
      throw UsageError("{}: weights that are not a tarmill checkpoint are not yet supported.",
                       path.string());
    }
    throw DataError("its header is damaged");
  }
  const std::size_t digits = key + kChecksumKey.size();
  const auto stored = parse_hash(header.substr(digits, kChecksumDigits));
  header.replace(digits, kChecksumDigits, format_hash(0));
  if (stored != hash_bytes(data, hash_bytes(bytes_of(header)))) {
    throw DataError("its checksum does not match");
  }
}

Checkpoint parse(const std::string& text, const std::shared_ptr<Bytes>& data, const Path& path) {
  const auto header = nlohmann::json::parse(text);
  const auto metadata = header.at("__metadata__").get<std::map<std::string, std::string>>();
  const auto field = [&](const std::string& name) {
    const auto found = metadata.find(name);
    if (found == metadata.end()) throw DataError("it has no {}", name);
    return found->second;
  };
  if (parse_integer(field("tarmill_version")) != kCheckpointVersion) {
    throw UsageError("{}: has format version {}, and this program reads {}. Upgrade tarmill.",
                     path.string(), field("tarmill_version"), kCheckpointVersion);
  }
  Progress progress = decode_progress(field("progress"));
  progress.contract.recipe = field("recipe");
  progress.contract.class_names = nlohmann::json::parse(field("classes"));

  std::vector<Snapshot::Entry> entries;
  for (const auto& [name, tensor] : header.items()) {
    if (name == "__metadata__") continue;
    const std::string dtype = tensor.at("dtype");
    if (dtype != "F32" && dtype != "I64")
      throw DataError("{} has the unknown type {}", name, dtype);
    entries.push_back({.name = name,
                       .dtype = dtype == "I64" ? DType::i64 : DType::f32,
                       .shape = tensor.at("shape"),
                       .offset = tensor.at("data_offsets").at(0)});
  }
  return {.progress = std::move(progress), .snapshot = {std::move(entries), *data, data}};
}

}  // namespace

void write_checkpoint(const Checkpoint& checkpoint, const AtomicFile& file) {
  std::string header = header_for(checkpoint);
  const std::uint64_t checksum =
      hash_bytes(checkpoint.snapshot.data(), hash_bytes(bytes_of(header)));
  header.replace(header.find(kChecksumKey) + kChecksumKey.size(), kChecksumDigits,
                 format_hash(checksum));
  ByteWriter start;
  start.put<std::uint64_t>(header.size());
  start.append(bytes_of(header));
  file.write(start.view());
  file.write(checkpoint.snapshot.data());
}

Checkpoint read_checkpoint(const Path& path) {
  const File file = File::for_reading(path);
  const std::uint64_t size = file.status().size;
  if (size < kLengthBytes) throw DataError("it is {}", size == 0 ? "empty" : "cut short");
  std::array<std::uint8_t, kLengthBytes> length_bytes{};
  file.read_at(0, length_bytes);
  const auto length = ByteReader(length_bytes).get<std::uint64_t>();
  if (length > std::min(kMaxHeaderBytes, size - kLengthBytes)) {
    throw DataError("it is cut short, or is not a safetensors file");
  }

  Bytes header_bytes(length);
  file.read_at(kLengthBytes, header_bytes);
  const std::string header(text_of(header_bytes));
  const auto data = std::make_shared<Bytes>(size - kLengthBytes - length);
  file.read_at(kLengthBytes + length, *data);
  verify(header, *data, path);
  try {
    return parse(header, data, path);
  } catch (const nlohmann::json::exception& error) {
    throw DataError("its header cannot be read: {}", error.what());
  }
}

}  // namespace tarmill
