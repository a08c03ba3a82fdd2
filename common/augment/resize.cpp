#include "common/augment/scaling_stage.h"
#include "common/augment/stages.h"

namespace tarmill {
namespace {

class Resize final : public ScalingStage {
 public:
  explicit Resize(const Setting& size) : size_(read_size(size)), keeps_shape_(!size.is_list()) {}

  [[nodiscard]] std::optional<Size> fixed_size(std::optional<Size> in,
                                               std::int64_t /*position*/) const override {
    if (in) return scaled(*in);
    return keeps_shape_ ? std::nullopt : std::optional(size_);
  }

 private:
  [[nodiscard]] Scaling choose(Size in, Key /*key*/) const override {
    return {.from = Box::whole(in), .to = scaled(in)};
  }

  [[nodiscard]] Size scaled(Size in) const {
    if (!keeps_shape_) return size_;
    const std::int64_t wanted = size_.height;
    const int shorter = std::min(in.height, in.width);
    return {.height = static_cast<int>(wanted * in.height / shorter),
            .width = static_cast<int>(wanted * in.width / shorter)};
  }

  Size size_;
  bool keeps_shape_;  // A single number sets the shorter side.
};

}  // namespace

std::unique_ptr<Stage> make_resize(const Setting& options) {
  options.declare("{size: null}", "{interpolation: bilinear}");
  return std::make_unique<Resize>(options.key("size"));
}

}  // namespace tarmill
