#include <array>

#include "common/augment/options.h"
#include "common/augment/stages.h"
#include "common/augment/window_stage.h"

namespace tarmill::augment {
namespace {

struct Padding {
  int left;
  int top;
  int right;
  int bottom;
};

Padding read_padding(const recipe::Setting& setting) {
  const auto given = setting.as_list();
  if (given.empty() || 4 % given.size() != 0) setting.expected("one, two or four numbers");
  const auto side = [&](std::size_t i) {
    return given[i % given.size()].small_integer(0, kMaxOutputSide);
  };
  return {.left = side(0), .top = side(1), .right = side(2), .bottom = side(3)};
}

Border read_border(const recipe::Setting& options) {
  constexpr std::array<std::string_view, 4> kModes{"constant", "edge", "reflect", "symmetric"};
  return {.mode = static_cast<Border::Mode>(options.key("padding_mode").choice(kModes)),
          .fill = read_colour(options.key("fill"))};
}

/// torchvision's RandomCrop.
class RandomCrop final : public WindowStage {
 public:
  explicit RandomCrop(const recipe::Setting& options)
      : WindowStage(read_border(options)),
        sizes_(options.key("size")),
        padding_(read_padding(options.key("padding"))),
        pad_if_needed_(options.key("pad_if_needed").boolean()) {}

  [[nodiscard]] const SizeSchedule* sizes() const override { return &sizes_; }

  void save(const Params& params, Choices& choices) const override {
    const auto [window, image] = params.get<Window>();
    const image::Box frame = padded(image, window.size());
    choices.window = window.moved_by(-frame.top, -frame.left);
  }

  image::Size restore(image::Size in, const Choices& choices, Params& params) const override {
    const image::Size size = sizes_.at({}).size;
    const image::Box frame = padded(in, size);
    require_within(choices.window, frame.size(), "window");
    if (choices.window.size() != size) throw DataError("its window is not of the stage's size");
    params.set(Window{.box = choices.window.moved_by(frame.top, frame.left), .image = in});
    return size;
  }

 private:
  [[nodiscard]] image::Box choose(image::Size in, TrainingProgress progress,
                                  RngKey key) const override {
    const image::Size window = sizes_.at(progress).size;
    const image::Box frame = padded(in, window);
    if (frame.height < window.height || frame.width < window.width) {
      throw UsageError(
          "at {}x{} it is too small for a random_crop of {}x{}. Put a resize before "
          "that stage, or set its pad_if_needed",
          in.width, in.height, window.width, window.height);
    }
    Random random(key);
    return {.top = frame.top + random.below(frame.height - window.height + 1),
            .left = frame.left + random.below(frame.width - window.width + 1),
            .height = window.height,
            .width = window.width};
  }

  // Returns the padded image's box, in the image's coordinates. With `pad_if_needed`, an axis that
  // is too short gets the shortfall on both sides.
  [[nodiscard]] image::Box padded(image::Size in, image::Size window) const {
    const int height = padding_.top + in.height + padding_.bottom;
    const int width = padding_.left + in.width + padding_.right;
    const int rows = pad_if_needed_ ? std::max(window.height - height, 0) : 0;
    const int columns = pad_if_needed_ ? std::max(window.width - width, 0) : 0;
    return {.top = -padding_.top - rows,
            .left = -padding_.left - columns,
            .height = height + 2 * rows,
            .width = width + 2 * columns};
  }

  SizeSchedule sizes_;
  Padding padding_;
  bool pad_if_needed_;
};

}  // namespace

std::unique_ptr<Stage> make_random_crop(const recipe::Setting& options) {
  options.declare(
      "{size: null, padding: 0, padding_mode: constant, fill: 0, pad_if_needed: false}");
  return std::make_unique<RandomCrop>(options);
}

}  // namespace tarmill::augment
