#include "common/augment/chain.h"

#include "common/augment/stages.h"
#include "common/image/codec.h"

namespace tarmill {
namespace {

constexpr std::size_t kMaxStages = 64;

struct StageKind {
  std::string_view name;
  std::unique_ptr<Stage> (*make)(const Setting& options);
};

constexpr auto kStageKinds = std::to_array<StageKind>({
    {"center_crop", make_center_crop},
    {"flip", make_flip},
    {"horizontal_flip", make_flip},
    {"random_crop", make_random_crop},
    {"random_resized_crop", make_random_resized_crop},
    {"resize", make_resize},
});

std::unique_ptr<Stage> read_stage(const Setting& entry) {
  const Value& given = entry.value();
  if (!entry.is_scalar() && (given.kind != Value::Kind::map || given.children.size() != 1)) {
    entry.expected("a stage, such as flip or {resize: {size: 256}}");
  }
  const std::string name = entry.is_scalar() ? entry.text() : given.children.front().key;
  Value word{.kind = Value::Kind::scalar, .text = name, .origin = given.origin};
  const StageKind kind =
      Setting(word, entry.path())
          .row_of(kStageKinds,
                  {"auto_augment", "color_jitter", "gaussian_blur", "grayscale", "rand_augment",
                   "random_erasing", "random_rotation", "solarize", "trivial_augment_wide"});
  if (entry.is_scalar()) entry.set({});  // `flip` is short for `{flip: {}}`.
  return kind.make(entry.key(name));
}

}  // namespace

Size read_size(const Setting& setting) {
  const auto sides = setting.is_list() ? setting.items(2) : std::vector{setting, setting};
  return {.height = sides[0].small_integer(1, kMaxOutputSide),
          .width = sides[1].small_integer(1, kMaxOutputSide)};
}

Chain::Chain(const Setting& stages) {
  const auto entries = stages.items();
  if (entries.size() > kMaxStages) stages.refuse(fmt::format("has over {} stages.", kMaxStages));
  for (const Setting& entry : entries) stages_.push_back(read_stage(entry));
}

std::optional<Size> Chain::fixed_size(std::int64_t position) const {
  std::optional<Size> size;
  for (const auto& stage : stages_) size = stage->fixed_size(size, position);
  return size;
}

void Chain::draw(Size picture, std::uint64_t seed, std::int64_t position, Draft& draft) const {
  const Key key = Key(seed, Purpose::augment).fork(position);
  draft.params_.resize(stages_.size());
  draft.boxes_.resize(stages_.size() + 1);
  Size size = picture;
  for (std::size_t i = 0; i < stages_.size(); ++i) {
    size =
        stages_[i]->draw(size, position, key.fork(static_cast<std::int64_t>(i)), draft.params_[i]);
  }
  draft.boxes_.back() = Box::whole(size);
  for (std::size_t i = stages_.size(); i-- > 0;) {
    if (draft.boxes_[i + 1].size().pixels() > kMaxPixels) {
      throw BadPicture("at {}x{}, the stages would grow it past {} pixels", picture.width,
                       picture.height, kMaxPixels);
    }
    draft.boxes_[i] = stages_[i]->needs(draft.params_[i], draft.boxes_[i + 1]);
  }
}

void Chain::apply(Draft& draft, ConstView in, View out, const Progress& progress) const {
  if (stages_.empty()) copy_pixels(in, out);
  for (std::size_t i = 0, pass = 0; i < stages_.size(); ++pass) {
    const Params& params = draft.params_[i];
    const auto scaling = stages_[i]->as_scaling(params);
    const auto mirror =
        i + 1 < stages_.size() ? stages_[i + 1]->as_mirror(draft.params_[i + 1]) : std::nullopt;
    const std::size_t next = i + (mirror && (scaling || !*mirror) ? 2 : 1);
    const View made =
        next == stages_.size() ? out : draft.canvases_[pass % 2].view(draft.boxes_[next]);
    const View before_mirror{.data = made.data, .box = draft.boxes_[i + 1], .stride = made.stride};
    if (scaling) {
      scaling->apply(in, before_mirror, mirror.value_or(false));
    } else {
      stages_[i]->apply(params, in, before_mirror);
    }
    if (progress) progress(scaling.has_value());
    in = made;
    i = next;
  }
}

}  // namespace tarmill
