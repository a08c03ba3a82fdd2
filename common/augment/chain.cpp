#include "common/augment/chain.h"

#include "common/augment/options.h"
#include "common/augment/stages.h"
#include "common/image/codec.h"

namespace tarmill::augment {
namespace {

constexpr std::size_t kMaxStages = 64;

struct StageKind {
  std::string_view name;
  std::unique_ptr<Stage> (*make)(const recipe::Setting& options);
};

template <Operation::Kind kKind>
std::unique_ptr<Stage> make_single(const recipe::Setting& options) {
  return make_single_operation(options, kKind);
}

constexpr auto kStageKinds = std::to_array<StageKind>({
    {"auto_augment", make_auto_augment},
    {"auto_contrast", make_single<Operation::Kind::auto_contrast>},
    {"brightness", make_single<Operation::Kind::brightness>},
    {"center_crop", make_center_crop},
    {"color_jitter", make_color_jitter},
    {"contrast", make_single<Operation::Kind::contrast>},
    {"equalize", make_single<Operation::Kind::equalize>},
    {"flip", make_flip},
    {"gaussian_blur", make_single<Operation::Kind::blur>},
    {"grayscale", make_single<Operation::Kind::grayscale>},
    {"horizontal_flip", make_flip},
    {"hue", make_single<Operation::Kind::hue>},
    {"invert", make_single<Operation::Kind::invert>},
    {"pad_to_square", make_pad_to_square},
    {"posterize", make_single<Operation::Kind::posterize>},
    {"rand_augment", make_rand_augment},
    {"random_crop", make_random_crop},
    {"random_erasing", make_random_erasing},
    {"random_resized_crop", make_random_resized_crop},
    {"random_rotation", make_single<Operation::Kind::rotate>},
    {"resize", make_resize},
    {"saturation", make_single<Operation::Kind::saturation>},
    {"sharpness", make_single<Operation::Kind::sharpness>},
    {"shear_x", make_single<Operation::Kind::shear_x>},
    {"shear_y", make_single<Operation::Kind::shear_y>},
    {"solarize", make_single<Operation::Kind::solarize>},
    {"timm_rand_augment", make_timm_rand_augment},
    {"translate_x", make_single<Operation::Kind::translate_x>},
    {"translate_y", make_single<Operation::Kind::translate_y>},
    {"trivial_augment_wide", make_trivial_augment_wide},
    {"vertical_flip", make_vertical_flip},
});

}  // namespace

std::unique_ptr<Stage> read_stage(const recipe::Setting& entry) {
  const auto [kind, options] =
      read_entry(entry, kStageKinds, "a stage, such as flip or {resize: {size: 256}}");
  return kind.make(options);
}

Chain::Chain(const recipe::Setting& stages) {
  const auto entries = stages.items();
  if (entries.size() > kMaxStages) stages.refuse(fmt::format("has over {} stages.", kMaxStages));
  for (const recipe::Setting& entry : entries) stages_.push_back(read_stage(entry));
}

std::optional<image::Size> Chain::fixed_size(TrainingProgress progress) const {
  KnownSize known;
  for (const auto& stage : stages_) known = stage->known_size(known, progress);
  return known.size;
}

bool Chain::is_progressive() const {
  return std::ranges::any_of(stages_, [](const auto& stage) {
    return stage->sizes() != nullptr && stage->sizes()->points().size() > 1;
  });
}

std::vector<image::Size> Chain::sizes() const {
  constexpr std::int64_t kAnyEpoch = std::int64_t{1} << 32;
  std::vector<image::Size> found;
  for (const auto& stage : stages_) {
    if (stage->sizes() == nullptr) continue;
    for (const auto& point : stage->sizes()->points()) {
      const auto size =
          fixed_size({.samples = point.from.samples(kAnyEpoch), .epoch_length = kAnyEpoch});
      if (!size) return {};
      if (std::ranges::find(found, *size) == found.end()) found.push_back(*size);
    }
  }
  return found;
}

// Has `choose` set each stage's parameters, then works backwards to the box that each stage reads.
template <class Choose>
void Chain::prepare(image::Size image, SampledParams& sampled, const Choose& choose) const {
  sampled.params_.resize(stages_.size());
  sampled.boxes_.resize(stages_.size() + 1);
  image::Size size = image;
  for (std::size_t i = 0; i < stages_.size(); ++i) size = choose(i, size, sampled.params_[i]);
  sampled.boxes_.back() = image::Box::whole(size);
  for (std::size_t i = stages_.size(); i-- > 0;) {
    if (sampled.boxes_[i + 1].size().pixels() > image::kMaxPixels) {
      throw image::BadImage("at {}x{}, the stages would grow it past {} pixels", image.width,
                            image.height, image::kMaxPixels);
    }
    sampled.boxes_[i] = stages_[i]->needs(sampled.params_[i], sampled.boxes_[i + 1]);
  }
}

void Chain::draw(image::Size image, RngKey key, TrainingProgress progress,
                 SampledParams& sampled) const {
  prepare(image, sampled, [&](std::size_t i, image::Size in, Params& params) {
    return stages_[i]->draw(in, progress, key.fork(static_cast<std::int64_t>(i)), params);
  });
}

image::Box Chain::crop(const SampledParams& sampled) const {
  Region region = Region::whole(sampled.output());
  for (std::size_t i = stages_.size(); i-- > 0;) {
    region = stages_[i]->shows(sampled.params_[i], region);
  }
  return region.rounded();
}

Choices Chain::save(const SampledParams& sampled) const {
  Choices choices;
  for (std::size_t i = 0; i < stages_.size(); ++i) stages_[i]->save(sampled.params_[i], choices);
  return choices;
}

void Chain::restore(image::Size image, const Choices& choices, SampledParams& sampled) const {
  prepare(image, sampled, [&](std::size_t i, image::Size in, Params& params) {
    return stages_[i]->restore(in, choices, params);
  });
}

void Chain::apply(SampledParams& sampled, image::ConstImageView in, image::ImageView out,
                  const PassCallback& on_pass) const {
  using enum Stage::Effect;
  const std::size_t end = stages_.size();
  const auto effect_of = [&](std::size_t i) { return stages_[i]->effect(sampled.params_[i]); };
  const auto first_with_effect = [&](std::size_t i) {
    while (i < end && effect_of(i) == none) ++i;
    return i;
  };
  std::size_t i = first_with_effect(0);
  if (i == end) image::copy_pixels(in, out);
  for (std::size_t pass = 0; i < end; ++pass) {
    Params params = sampled.params_[i];
    std::size_t next = first_with_effect(i + 1);
    if (next < end && effect_of(next) == mirror && stages_[i]->fuse_mirror(params)) {
      next = first_with_effect(next + 1);
    }
    const image::ImageView result =
        next == end ? out : sampled.buffers_[pass % 2].view(sampled.boxes_[next]);
    const image::ImageView before_mirror{
        .data = result.data, .box = sampled.boxes_[i + 1], .stride = result.stride};
    stages_[i]->apply(params, in, before_mirror, sampled.scratch_);
    if (on_pass) on_pass(effect_of(i) == scaling);
    in = result;
    i = next;
  }
}

}  // namespace tarmill::augment
