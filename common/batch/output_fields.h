#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "common/batch/batch.h"
#include "common/shards/npy.h"

/// How named outputs lie in a batch's fields. docs/protocol.md gives the forms.
namespace tarmill::batch {

/// What a client makes of an output. The first two are one field, and the rest are lists of items.
enum class Form : std::uint8_t { images, numbers, text, json, bytes, arrays };

[[nodiscard]] constexpr bool is_list(Form form) { return form > Form::numbers; }
[[nodiscard]] std::string_view name_of(Form form);

/// The field of the output with that name.
[[nodiscard]] inline std::string output_field(std::string_view name) {
  return fmt::format("outputs/{}", name);
}

/// Adds a list with an item for each sample. An empty item stands for the output's default.
void add_list(Batch& batch, const std::string& field, std::span<const std::optional<Bytes>> items);
/// Views of a list's items. Throws `DataError` if the batch does not have such a list.
[[nodiscard]] std::vector<std::optional<ByteView>> list_in(const Batch& batch,
                                                           const std::string& field);

/// An item of a list of arrays.
[[nodiscard]] Bytes encode_array_item(const shards::NumberArray& array);
[[nodiscard]] std::vector<std::int64_t> shape_of_array_item(ByteView item);
/// Throws `DataError` unless the item is int64 or float32, as a list in JSON is.
[[nodiscard]] std::vector<double> numbers_in_array_item(ByteView item);

}  // namespace tarmill::batch
