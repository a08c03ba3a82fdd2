#include "trainer/checkpoint/checkpoint.h"

#include <algorithm>
#include <array>

#include "common/base/hash.h"
#include "common/base/json.h"
#include "common/base/text.h"
#include "trainer/weights/safetensors.h"

namespace tarmill::trainer::checkpoint {
namespace {

constexpr int kCheckpointVersion = 1;
constexpr std::size_t kChecksumDigits = 16;
// Inside a JSON string the quotes would be escaped, so this text matches only the key itself.
constexpr std::string_view kChecksumKey = R"("checksum":")";

std::string header_for(const Checkpoint& checkpoint) {
  const Progress& progress = checkpoint.progress;
  Progress rest = progress;
  rest.config.recipe.clear();
  rest.config.class_names.clear();
  return weights::format_safetensors_header(
      {{"checksum", format_hash(0)},
       {"format", "pt"},
       {"tarmill_version", std::to_string(kCheckpointVersion)},
       {"samples", std::to_string(progress.task_schedule.samples)},
       {"recipe", progress.config.recipe},
       {"classes", to_text(progress.config.class_names)},
       {"progress", encode_progress(rest)}},
      checkpoint.snapshot.entries());
}

// Either marker will do, so that damage to one cannot pass a checkpoint off as bare weights.
bool is_ours(std::string_view header) {
  return header.find(kChecksumKey) != std::string::npos ||
         header.find("tarmill_version") != std::string::npos;
}

void verify(std::string header, ByteView data, const Path& path) {
  const std::size_t key = header.find(kChecksumKey);
  if (key == std::string::npos) {
    if (!is_ours(header) && nlohmann::json::accept(header)) {
      throw UsageError("{}: holds weights alone, and no run. Give it as model.weights.",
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

Progress progress_in(const nlohmann::json& header, const Path& path) {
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
  progress.config.recipe = field("recipe");
  progress.config.class_names = nlohmann::json::parse(field("classes"));
  // A run that is older than lineages is known by the checkpoint that it goes on from.
  if (progress.lineage.run == 0) progress.lineage.run = parse_hash(field("checksum")).value_or(0);
  return progress;
}

}  // namespace

void write_checkpoint(const Checkpoint& checkpoint, const AtomicFile& file) {
  std::string header = header_for(checkpoint);
  const std::uint64_t checksum =
      hash_bytes(checkpoint.snapshot.data(), hash_bytes(bytes_of(header)));
  header.replace(header.find(kChecksumKey) + kChecksumKey.size(), kChecksumDigits,
                 format_hash(checksum));
  weights::write_safetensors_header(header, file);
  file.write(checkpoint.snapshot.data());
}

bool is_checkpoint(const Path& path) {
  try {
    return is_ours(weights::read_safetensors_header(File::for_reading(path)));
  } catch (const DataError&) {
    return false;
  }
}

std::optional<CheckpointHeader> peek_at_checkpoint(const File& file) {
  try {
    const std::string header = weights::read_safetensors_header(file);
    return CheckpointHeader{.progress = progress_in(nlohmann::json::parse(header), file.path()),
                            .hash = hash_bytes(bytes_of(header))};
  } catch (const IoError&) {
    throw;
  } catch (const Error&) {
    return std::nullopt;
  } catch (const nlohmann::json::exception&) {
    return std::nullopt;
  }
}

Checkpoint read_checkpoint(const Path& path) {
  const File file = File::for_reading(path);
  const std::string header = weights::read_safetensors_header(file);
  const std::uint64_t start = weights::kSafetensorsLengthBytes + header.size();
  const auto data = std::make_shared<Bytes>(file.status().size - start);
  file.read_at(start, *data);
  verify(header, *data, path);
  try {
    const auto json = nlohmann::json::parse(header);
    return {.progress = progress_in(json, path),
            .snapshot = {weights::safetensors_entries(json), *data, data}};
  } catch (const nlohmann::json::exception& error) {
    throw DataError("its header cannot be read: {}", error.what());
  }
}

}  // namespace tarmill::trainer::checkpoint
