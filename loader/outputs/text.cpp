#include "common/base/json.h"
#include "loader/outputs/list_output.h"

namespace tarmill::loader::outputs {
namespace {

class TextOutput final : public ListOutput {
 public:
  using ListOutput::ListOutput;

 private:
  [[nodiscard]] std::optional<Bytes> item_from(ByteView content,
                                               std::string_view /*field*/) const override {
    const auto value = source().value_in(content);
    if (!value) return std::nullopt;
    if (const auto* const number = std::get_if<std::int64_t>(&*value))
      return copy_of(bytes_of(std::to_string(*number)));
    const auto* const text = std::get_if<std::string>(&*value);
    if (text == nullptr) source().throw_wrong_value(*value, "text");
    if (!is_utf8(*text)) throw DataError("is not UTF-8");
    return copy_of(bytes_of(*text));
  }
};

}  // namespace

std::unique_ptr<Output> make_text_output(const OutputSpec& spec) {
  return std::make_unique<TextOutput>(
      spec.description(batch::Form::text),
      MemberSource(spec.options, "text", {.takes_json_name = true}));
}

}  // namespace tarmill::loader::outputs
