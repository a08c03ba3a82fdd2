#include "loader/outputs/list_output.h"

namespace tarmill::loader::outputs {
namespace {

class BytesOutput final : public ListOutput {
 public:
  using ListOutput::ListOutput;

 private:
  [[nodiscard]] std::optional<Bytes> item_from(ByteView content,
                                               std::string_view /*field*/) const override {
    return copy_of(content);
  }
};

}  // namespace

std::unique_ptr<Output> make_bytes_output(const OutputSpec& spec) {
  return std::make_unique<BytesOutput>(
      spec.description(batch::Form::bytes),
      MemberSource(spec.options, "bytes",
                   {.limit = shards::kMaxMemberBytes, .keeps_named_gzip = true}));
}

}  // namespace tarmill::loader::outputs
