#include "loader/outputs/augmented_image.h"
#include "loader/outputs/kinds.h"

namespace tarmill::loader::outputs {
namespace {

/// Some numbers about a stored image and a view of it.
struct Measure {
  std::size_t numbers = 0;
  bool differs_by_view = false;
  void (*write)(image::Size stored, image::Box crop, std::span<std::int64_t> out) = nullptr;
};

void write_crop(image::Size /*stored*/, image::Box crop, std::span<std::int64_t> out) {
  std::ranges::copy(std::array{crop.top, crop.left, crop.height, crop.width}, out.begin());
}

void write_size(image::Size stored, image::Box /*crop*/, std::span<std::int64_t> out) {
  std::ranges::copy(std::array{stored.height, stored.width}, out.begin());
}

constexpr Measure kCrop{.numbers = 4, .differs_by_view = true, .write = write_crop};
constexpr Measure kSize{.numbers = 2, .write = write_size};

class GeometryColumn final : public Column {
 public:
  GeometryColumn(const Output::Description& output, const AugmentedImage& image,
                 const Measure& measure, const BatchContext& context)
      : output_(output),
        image_(image),
        measure_(measure),
        stream_(context.stream),
        progress_(context.progress()),
        views_(output.has_views ? image.views().value_or(1) : 1),
        count_(context.rows.size()),
        values_(static_cast<std::size_t>(views_) * count_ * measure.numbers) {}

  // The image output makes the same choices, since they follow from the position alone.
  void fill(Row& row, ViewRenderer& renderer) override {
    for (int number = 0; number < views_; ++number) {
      const std::size_t cell = static_cast<std::size_t>(number) * count_ + row.index;
      const auto out = std::span(values_).subspan(cell * measure_.numbers, measure_.numbers);
      View view = image_.view(stream_, progress_, row, number);
      view.choose = [this, out, choose = std::move(view.choose)](image::Size size, auto& sampled) {
        choose(size, sampled);
        measure_.write(size, image_.chain().crop(sampled), out);
      };
      renderer.add(std::move(view));
    }
  }

  void finish(std::span<const Row> rows, batch::Batch& batch) override {
    Array array = Array::holding(DType::i64, std::move(values_));
    array.shape = {std::ssize(rows), static_cast<std::int64_t>(measure_.numbers)};
    if (output_.has_views) array.shape.insert(array.shape.begin(), views_);
    batch.fields.emplace(output_.field, std::move(array));
  }

 private:
  const Output::Description& output_;
  const AugmentedImage& image_;
  const Measure& measure_;
  const read::SampleStream& stream_;
  augment::TrainingProgress progress_;
  int views_;
  std::size_t count_;
  std::vector<std::int64_t> values_;
};

class GeometryOutput final : public Output {
 public:
  GeometryOutput(Description description, AugmentedImage image, const Measure& measure)
      : Output(std::move(description)), image_(std::move(image)), measure_(measure) {}

  [[nodiscard]] std::unique_ptr<Column> start(const BatchContext& context) const override {
    return std::make_unique<GeometryColumn>(description(), image_, measure_, context);
  }

 private:
  AugmentedImage image_;
  const Measure& measure_;
};

std::unique_ptr<Output> make_geometry_output(const OutputSpec& spec, std::string_view kind,
                                             const Measure& measure) {
  spec.options.declare(fmt::format("{{{}: null}}", kind));
  const recipe::Setting name = spec.options.key(kind);
  const auto options = std::ranges::find_if(spec.siblings, [&](const recipe::Setting& sibling) {
    return name.is(sibling.value().key) && sibling.value().find("image") != nullptr;
  });
  if (options == spec.siblings.end()) name.expected("the name of an image output");
  AugmentedImage image(name.text(), *options, spec.job);
  Output::Description description = spec.description(batch::Form::numbers);
  description.has_views = measure.differs_by_view && image.views();
  return std::make_unique<GeometryOutput>(std::move(description), std::move(image), measure);
}

}  // namespace

std::unique_ptr<Output> make_crop_output(const OutputSpec& spec) {
  return make_geometry_output(spec, "crop", kCrop);
}

std::unique_ptr<Output> make_size_output(const OutputSpec& spec) {
  return make_geometry_output(spec, "size", kSize);
}

}  // namespace tarmill::loader::outputs
