#include "loader/outputs/list_output.h"

namespace tarmill::loader::outputs {
namespace {

/// Sends a member's text for the client to parse, once it is sure that the client can.
class JsonOutput final : public ListOutput {
 public:
  using ListOutput::ListOutput;

 private:
  [[nodiscard]] std::optional<Bytes> item_from(ByteView content,
                                               std::string_view /*field*/) const override {
    shards::walk_valid_json(text_of(content), [](const shards::JsonPlace&, shards::JsonValue&&) {});
    return copy_of(content);
  }
};

}  // namespace

std::unique_ptr<Output> make_json_output(const OutputSpec& spec) {
  return std::make_unique<JsonOutput>(spec.description(batch::Form::json),
                                      MemberSource(spec.options, "json", {}));
}

}  // namespace tarmill::loader::outputs
