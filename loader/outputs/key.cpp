#include "loader/outputs/list_output.h"

namespace tarmill::loader::outputs {
namespace {

class KeyOutput final : public Output {
 public:
  using Output::Output;

  [[nodiscard]] std::unique_ptr<Column> start(const BatchContext& context) const override {
    return std::make_unique<ListColumn>(description(), context, [](const Row& row, Workspace&) {
      return copy_of(bytes_of(row.sample().key()));
    });
  }
};

}  // namespace

std::unique_ptr<Output> make_key_output(const OutputSpec& spec) {
  return std::make_unique<KeyOutput>(spec.description(batch::Form::text));
}

}  // namespace tarmill::loader::outputs
