#include "loader/outputs/augmented_image.h"

#include "common/base/hash.h"
#include "common/recipe/yaml.h"
#include "loader/outputs/member_source.h"

namespace tarmill::loader::outputs {
namespace {

constexpr int kMaxViews = 256;

augment::Chain default_chain(const batch::Job& job) {
  recipe::Value stages = job.stages;
  return augment::Chain(recipe::Setting(stages, "stages"));
}

}  // namespace

AugmentedImage::AugmentedImage(const batch::Job& job)
    : setting_(fmt::format("augment.{}", name_of(job.split))), chain_(default_chain(job)) {}

AugmentedImage::AugmentedImage(const std::string& name, const recipe::Setting& options,
                               const batch::Job& job)
    : AugmentedImage(job) {
  // Pixels are sent as bytes, so `normalize` is for the client to read.
  options.declare("{image: auto, augment: null, normalize: null, views: null}");
  if (!options.key("image").is("auto")) choice_ = read_field_choice(options.key("image"));
  if (const recipe::Setting stages = options.key("augment"); !stages.is_null()) {
    // As in Python's `augment`, a string holds YAML.
    if (stages.is_scalar()) stages.set(recipe::parse_yaml(stages.text(), stages.path()));
    setting_ = stages.path();
    chain_ = augment::Chain(stages);
    if (chain_.is_progressive() && job.split == shards::Split::val)
      stages.refuse("sizes cannot change with the samples seen in validation.");
  }
  if (const recipe::Setting views = options.key("views"); !views.is_null())
    views_ = views.small_integer(1, kMaxViews);
  if (name != "image") name_hash_ = static_cast<std::int64_t>(hash_bytes(bytes_of(name)));
}

View AugmentedImage::view(const read::SampleStream& stream, augment::TrainingProgress progress,
                          Row& row, int view, std::optional<image::ImageView> pixels) const {
  // The first view of the output called `image` is the default output's. Others are keyed by their
  // name, so that no output changes the pixels of another.
  RngKey key = RngKey(stream.job().seed, RngPurpose::augment).fork(row.encoded->position);
  if (name_hash_ != 0 || view > 0) key = key.fork(-1).fork(name_hash_).fork(view);
  View result{.source = member(*row.encoded),
              .encoded = row.encoded,
              .outcome = &row.outcome,
              .choose = [this, key, progress](image::Size size, auto& sampled) {
                chain_.draw(size, key, progress, sampled);
              }};
  if (pixels) result.target = {.chain = &chain_, .pixels = *pixels, .setting = setting_};
  return result;
}

image::Size AugmentedImage::size_in(const BatchContext& context) const {
  if (const auto fixed = chain_.fixed_size(context.progress())) return *fixed;
  // Each row is a copy, since filling it will meet any error again, and report it.
  for (Row row : context.rows) {
    if (!row.outcome.is_good()) continue;
    context.renderer.add(view(context.stream, context.progress(), row, 0));
    context.renderer.render();
    if (row.outcome.is_good()) return context.renderer.workspace().sampled.output();
  }
  return {.height = 1, .width = 1};
}

}  // namespace tarmill::loader::outputs
