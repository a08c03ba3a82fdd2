#include <array>

#include "common/augment/stages.h"
#include "common/augment/window_stage.h"

namespace tarmill {
namespace {

struct Padding {
  int left;
  int top;
  int right;
  int bottom;
};

Padding read_padding(const Setting& setting) {
  const auto given = setting.is_list() ? setting.items() : std::vector{setting};
  if (given.empty() || 4 % given.size() != 0) setting.expected("one, two or four numbers");
  const auto side = [&](std::size_t i) {
    return given[i % given.size()].small_integer(0, kMaxOutputSide);
  };
  return {.left = side(0), .top = side(1), .right = side(2), .bottom = side(3)};
}

Border read_border(const Setting& options) {
  constexpr std::array<std::string_view, 4> kModes{"constant", "edge", "reflect", "symmetric"};
  return {.mode = static_cast<Border::Mode>(options.key("padding_mode").choice(kModes)),
          .fill = static_cast<std::uint8_t>(options.key("fill").integer(0, 255))};
}

/// torchvision's RandomCrop.
class RandomCrop final : public WindowStage {
 public:
  explicit RandomCrop(const Setting& options)
      : WindowStage(read_size(options.key("size")), read_border(options)),
        padding_(read_padding(options.key("padding"))),
        pad_if_needed_(options.key("pad_if_needed").boolean()) {}

 private:
  [[nodiscard]] Corner choose(Size in, Size window, Key key) const override {
    const int spare_rows = padding_.top + in.height + padding_.bottom - window.height;
    const int spare_columns = padding_.left + in.width + padding_.right - window.width;
    if (!pad_if_needed_ && (spare_rows < 0 || spare_columns < 0)) {
      throw UsageError(
          "at {}x{} it is too small for a random_crop of {}x{}. Put a resize before "
          "that stage, or set its pad_if_needed",
          in.width, in.height, window.width, window.height);
    }
    // An axis that is too short is padded by the shortfall on both sides.
    Random random(key);
    const auto start = [&](int spare) {
      return std::min(spare, 0) + random.below(std::abs(spare) + 1);
    };
    return {.top = start(spare_rows) - padding_.top, .left = start(spare_columns) - padding_.left};
  }

  Padding padding_;
  bool pad_if_needed_;
};

}  // namespace

std::unique_ptr<Stage> make_random_crop(const Setting& options) {
  options.declare(
      "{size: null, padding: 0, padding_mode: constant, fill: 0, pad_if_needed: false}");
  return std::make_unique<RandomCrop>(options);
}

}  // namespace tarmill
