#include "loader/outputs/augmented_image.h"
#include "loader/outputs/kinds.h"
#include "loader/outputs/pixel_block.h"

namespace tarmill::loader::outputs {
namespace {

class ImageColumn final : public Column {
 public:
  ImageColumn(const AugmentedImage& image, const std::string& field, const BatchContext& context)
      : image_(image),
        stream_(context.stream),
        progress_(context.progress()),
        pixels_(field, image.views(), context.rows.size(), image.size_in(context)) {}

  PixelBlock* pixels() override { return &pixels_; }

  void fill(Row& row, ViewRenderer& renderer) override {
    for (int view = 0; view < image_.views().value_or(1); ++view)
      renderer.add(image_.view(stream_, progress_, row, view, pixels_.at(row.index, view)));
  }

  void finish(std::span<const Row> rows, batch::Batch& batch) override {
    pixels_.finish(rows, batch);
  }

 private:
  const AugmentedImage& image_;
  const read::SampleStream& stream_;
  augment::TrainingProgress progress_;
  PixelBlock pixels_;
};

class ImageOutput final : public Output {
 public:
  ImageOutput(Description description, AugmentedImage image)
      : Output(std::move(description)), image_(std::move(image)) {}

  void add_needs(shards::Needs& needs) const override {
    needs.add(image_.choice(), /*is_required=*/true);
  }

  void locate(const read::SampleStream& /*stream*/, read::EncodedSample& sample) const override {
    image_.member(sample).want_as_image(sample);
  }

  // Where the stages leave the size open, it is guessed from the stored size.
  [[nodiscard]] std::size_t output_bytes(const read::SampleStream& stream,
                                         std::int64_t first) const override {
    constexpr std::size_t kUsualCompression = 10;
    const auto size = image_.chain().fixed_size(stream.progress_at(first));
    return static_cast<std::size_t>(image_.views().value_or(1)) *
           (size ? size->bytes()
                 : usual_size(stream.dataset(), image_.choice()) * kUsualCompression);
  }

  [[nodiscard]] bool keeps_its_shape() const override { return image_.chain().sizes().size() == 1; }

  [[nodiscard]] std::unique_ptr<Column> start(const BatchContext& context) const override {
    return std::make_unique<ImageColumn>(image_, description().field, context);
  }

 private:
  AugmentedImage image_;
};

}  // namespace

std::unique_ptr<Output> make_image_output(const OutputSpec& spec) {
  AugmentedImage image(spec.name, spec.options, spec.job);
  Output::Description description = spec.description(batch::Form::images);
  description.has_views = image.views().has_value();
  return std::make_unique<ImageOutput>(std::move(description), std::move(image));
}

}  // namespace tarmill::loader::outputs
