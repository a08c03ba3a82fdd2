#include "trainer/weights/weight_file.h"

#include <array>

#include "common/base/hash.h"
#include "common/base/log.h"
#include "common/base/text.h"
#include "trainer/weights/safetensors.h"
#include "trainer/weights/tensor_names.h"
#include "trainer/weights/torch_file.h"

namespace tarmill::trainer::weights {
namespace {

/// Returns why a file that begins with `start` holds no weights, and what to do about it.
std::string_view what_it_is_instead(std::string_view start) {
  using namespace std::string_view_literals;
  if (start.empty()) return "is empty. Copy or download it again";
  if (start.starts_with("version https://git-lfs")) {
    return "is a Git LFS pointer, not the weights themselves. Fetch them with git lfs pull";
  }
  if (trimmed(without_byte_order_mark(start)).starts_with('<')) {
    return "is a web page. Download the file itself, not the page about it";
  }
  for (const auto magic : {"\x1f\x8b"sv, "\x28\xb5\x2f\xfd"sv,
                           "\xfd"
                           "7zXZ"sv,
                           "BZh"sv}) {
    if (start.starts_with(magic)) return "is compressed. Unpack it first";
  }
  if (start.size() > 257 && start.substr(257).starts_with("ustar")) {
    return "is a tar file. Unpack it; or if PyTorch 0.1 wrote it and you trust it, save it again: "
           "torch.save(torch.load(FILE, weights_only=False), NEW)";
  }
  if (start.starts_with('\x80')) {
    return "is a pickle that torch.save did not write. Save the weights with "
           "torch.save(model.state_dict(), FILE)";
  }
  return "is neither a safetensors file nor one that torch.save wrote. Save the weights with "
         "torch.save(model.state_dict(), FILE)";
}

StoredWeights open_weights(const File& file) {
  std::array<std::uint8_t, 512> buffer{};
  const std::string_view start = text_of(file.read_up_to(0, buffer));
  if (is_torch_zip(start)) return open_torch_zip(file);
  if (is_torch_legacy(start)) return open_torch_legacy(file);
  if (is_safetensors(start)) return open_safetensors(file);
  throw UnsupportedFile("{}", what_it_is_instead(start));
}

constexpr const char* kDescriptionKey = "tarmill";

Path description_beside(const Path& weights) { return weights.native() + ".json"; }

std::string checksum_of(const File& file) {
  Bytes block(1 << 20);
  std::uint64_t hash = 0;
  for (std::uint64_t offset = 0; offset < file.status().size; offset += block.size())
    hash = hash_bytes(file.read_up_to(offset, block), hash);
  return format_hash(hash);
}

// Null unless `text` is JSON that has something at `pointer`.
nlohmann::json found_at(std::string_view text, const char* pointer) {
  const auto json = nlohmann::json::parse(text, nullptr, /*allow_exceptions=*/false);
  const nlohmann::json::json_pointer place(pointer);
  return json.contains(place) ? json.at(place) : nlohmann::json();
}

}  // namespace

Snapshot read_weights(const Path& path) { return read_weights(File::for_reading(path)); }

Snapshot read_weights(const File& file) {
  try {
    StoredWeights stored = open_weights(file);
    use_model_names(stored.tensors);
    return load_tensors(std::move(stored), MemoryAllowance(file.status().size));
  } catch (const UnsupportedFile& error) {
    throw DataError("{}: {}.", file.path().string(), printable(error.what()));
  } catch (const DataError& error) {
    throw DataError("{}: is cut short or damaged: {}. Copy or download it again.",
                    file.path().string(), printable(error.what()));
  }
}

void check_weights_name(const Path& path) {
  const std::string extension = lower_case(path.extension().string());
  if (extension != ".safetensors" && extension != ".pth" && extension != ".pt") {
    throw UsageError("{}: the name must say the format. End it in .safetensors, .pth or .pt.",
                     path.string());
  }
}

void write_weights(const Snapshot& weights, const Path& path, const Json& description) {
  check_weights_name(path);
  AtomicFile file(path);
  if (lower_case(path.extension().string()) == ".safetensors") {
    Json metadata{{"format", "pt"}};
    if (!description.is_null()) metadata[kDescriptionKey] = to_text(description);
    write_safetensors(weights, metadata, file);
    file.publish();
    return;
  }
  write_torch_zip(weights, file);
  file.publish();
  if (description.is_null()) return;
  const Json beside{{"weights_checksum", checksum_of(File::for_reading(path))},
                    {kDescriptionKey, description}};
  write_atomically(description_beside(path), bytes_of(to_text(beside, 1) + "\n"));
}

Json read_description(const Path& path) {
  const File file = File::for_reading(path);
  std::array<std::uint8_t, 2 * kSafetensorsLengthBytes> start{};
  if (is_safetensors(text_of(file.read_up_to(0, start)))) {
    const nlohmann::json text = found_at(read_safetensors_header(file), "/__metadata__/tarmill");
    return text.is_string() ? found_at(text.get<std::string>(), "") : nlohmann::json();
  }
  const Path beside = description_beside(path);
  if (!path_exists(beside)) return {};
  const Bytes text = File::for_reading(beside).read_all(kMaxMetadataBytes);
  if (found_at(text_of(text), "/weights_checksum") == checksum_of(file))
    return found_at(text_of(text), "/tarmill");
  log::warning("{}: is not used, since it was not written with these weights. Export them again.",
               beside.string());
  return {};
}

}  // namespace tarmill::trainer::weights
