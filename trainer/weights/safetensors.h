#pragma once

#include <span>
#include <string>
#include <vector>

#include "common/base/atomic_file.h"
#include "common/base/json.h"
#include "trainer/weights/stored_tensor.h"

/// A safetensors file is a header's length, that header in JSON, and the tensors' bytes.
/// The `DataError`s thrown here say what is wrong, and leave naming the file to the caller.
namespace tarmill::trainer::weights {

inline constexpr std::size_t kSafetensorsLengthBytes = 8;

[[nodiscard]] bool is_safetensors(std::string_view first_bytes);

/// Returns a header for `entries` at their offsets, padded so that the tensors are aligned.
/// `metadata` is an object of strings, and comes first.
[[nodiscard]] std::string format_safetensors_header(const Json& metadata,
                                                    std::span<const Snapshot::Entry> entries);
/// Writes the header's length, and then the header.
void write_safetensors_header(std::string_view header, const AtomicFile& file);

/// Returns the header's text. The tensors start at its size plus `kSafetensorsLengthBytes`.
[[nodiscard]] std::string read_safetensors_header(const File& file);
/// Returns the tensors that `header` lists, which must all be F32 or I64.
[[nodiscard]] std::vector<Snapshot::Entry> safetensors_entries(const nlohmann::json& header);

/// Accepts tensors of any supported dtype. The result refers to `file`.
[[nodiscard]] StoredWeights open_safetensors(const File& file);
/// `metadata` is an object of strings.
void write_safetensors(const Snapshot& weights, const Json& metadata, const AtomicFile& file);

}  // namespace tarmill::trainer::weights
