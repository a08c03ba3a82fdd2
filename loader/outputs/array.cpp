#include <fmt/ranges.h>

#include "common/base/text.h"
#include "common/recipe/json_value.h"
#include "common/shards/json_array.h"
#include "loader/outputs/list_output.h"

namespace tarmill::loader::outputs {
namespace {

/// Arrays that the client stacks into one tensor.
class StackedColumn final : public ListColumn {
 public:
  using ListColumn::ListColumn;

  void finish(std::span<const Row> rows, batch::Batch& batch) override {
    std::optional<std::vector<std::int64_t>> shape;
    for (const Row& row : rows) {
      const auto& array = item(row);
      if (!row.outcome.is_good() || !array) continue;
      const auto own = batch::shape_of_array_item(*array);
      if (own != shape.value_or(own)) {
        throw UsageError(
            "{}: '{}': its '{}' has the shape {} in a batch of {}. For a list of tensors, give the "
            "output ragged: true.",
            row.sample().shard_name(), row.sample().key(), output().name, own, shape.value_or(own));
      }
      shape = own;
    }
    ListColumn::finish(rows, batch);
  }
};

class ArrayOutput final : public ListOutput {
 public:
  ArrayOutput(Description description, MemberSource source, std::optional<Bytes> default_item)
      : ListOutput(std::move(description), std::move(source)), default_(std::move(default_item)) {}

  [[nodiscard]] bool keeps_its_shape() const override { return description().is_ragged; }

  [[nodiscard]] std::unique_ptr<Column> start(const BatchContext& context) const override {
    if (description().is_ragged) return ListOutput::start(context);
    return std::make_unique<StackedColumn>(description(), context, reader());
  }

 private:
  [[nodiscard]] std::optional<Bytes> item_from(ByteView content,
                                               std::string_view field) const override {
    if (!source().json_name() && shards::format_of_field(field) != "json")
      return batch::encode_array_item(shards::parse_npy(content));
    const auto array = shards::array_in_json(text_of(content), source().json_name());
    return array ? std::optional(batch::encode_array_item(*array)) : std::nullopt;
  }

  [[nodiscard]] std::optional<Bytes> default_item() const override { return default_; }

  std::optional<Bytes> default_;
};

Bytes read_default_array(const recipe::Setting& setting) {
  // A recipe's scalars are text, whose quotes must go.
  const std::string list = replaced(to_text(recipe::json_from(setting.value())), "\"", "");
  try {
    return batch::encode_array_item(
        shards::array_in_json(list, {}).value_or(shards::NumberArray()));
  } catch (const DataError&) {
    setting.expected("a list of numbers, or with ragged: true also null");
  }
}

}  // namespace

std::unique_ptr<Output> make_array_output(const OutputSpec& spec) {
  MemberSource source(spec.options, "array",
                      {.limit = shards::kMaxMemberBytes, .takes_json_name = true}, "ragged: false");
  Output::Description description = spec.description(batch::Form::arrays);
  description.is_ragged = spec.options.key("ragged").boolean();
  const recipe::Setting fallback = spec.options.key("default");
  std::optional<Bytes> default_item;
  if (source.has_default() && !(description.is_ragged && fallback.is_null()))
    default_item = read_default_array(fallback);
  return std::make_unique<ArrayOutput>(std::move(description), std::move(source),
                                       std::move(default_item));
}

}  // namespace tarmill::loader::outputs
