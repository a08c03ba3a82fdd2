#include "common/augment/window_stage.h"

namespace tarmill::augment {
namespace {

// Returns the index in [0, length) whose pixel shows at `index`. Empty where the fill colour shows.
std::optional<int> source_index(int index, int length, Border::Mode mode) {
  if (index >= 0 && index < length) return index;
  if (mode == Border::Mode::constant) return std::nullopt;
  if (mode == Border::Mode::edge || length == 1) return std::clamp(index, 0, length - 1);
  const int repeated_edge = mode == Border::Mode::symmetric ? 1 : 0;
  const int period = 2 * (length - 1 + repeated_edge);
  const int phase = (index % period + period) % period;
  return phase < length ? phase : period - phase - repeated_edge;
}

}  // namespace

image::Size WindowStage::draw(image::Size in, TrainingProgress progress, RngKey key,
                              Params& params) const {
  const image::Box window = choose(in, progress, key);
  params.set(Window{.box = window, .image = in});
  return window.size();
}

image::Box WindowStage::needs(const Params& params, image::Box out) const {
  const auto [window, image] = params.get<Window>();
  if (border_.mode == Border::Mode::reflect || border_.mode == Border::Mode::symmetric) {
    return image::Box::whole(image);
  }
  const auto row = [&](int y) { return std::clamp(window.top + y, 0, image.height - 1); };
  const auto column = [&](int x) { return std::clamp(window.left + x, 0, image.width - 1); };
  return {.top = row(out.top),
          .left = column(out.left),
          .height = row(out.bottom() - 1) - row(out.top) + 1,
          .width = column(out.right() - 1) - column(out.left) + 1};
}

Region WindowStage::shows(const Params& params, Region out) const {
  const auto [window, image] = params.get<Window>();
  const auto clipped = [](Region::Span span, int first, double length) {
    return Region::Span{std::clamp(first + span.start, 0.0, length),
                        std::clamp(first + span.end, 0.0, length)};
  };
  return {.rows = clipped(out.rows, window.top, image.height),
          .columns = clipped(out.columns, window.left, image.width)};
}

void WindowStage::apply(const Params& params, image::ConstImageView in, image::ImageView out,
                        Scratch& /*scratch*/) const {
  const auto [window, image] = params.get<Window>();
  // Columns [inside, beyond) of the output lie within the image.
  const int inside = std::clamp(-window.left, out.box.left, out.box.right());
  const int beyond = std::clamp(image.width - window.left, inside, out.box.right());

  for (int y = out.box.top; y < out.box.bottom(); ++y) {
    const auto row = source_index(window.top + y, image.height, border_.mode);
    if (!row) {
      image::fill_row(out.row(y), out.box.width, border_.fill);
      continue;
    }
    const auto pad = [&](int from, int to) {
      if (border_.mode == Border::Mode::constant) {
        image::fill_row(out.at(y, from), to - from, border_.fill);
        return;
      }
      for (int x = from; x < to; ++x) {
        const int column = source_index(window.left + x, image.width, border_.mode).value_or(0);
        std::memcpy(out.at(y, x), in.at(*row, column), image::kChannels);
      }
    };
    pad(out.box.left, inside);
    if (beyond > inside) {
      std::copy(in.at(*row, window.left + inside), in.at(*row, window.left + beyond),
                out.at(y, inside));
    }
    pad(beyond, out.box.right());
  }
}

}  // namespace tarmill::augment
