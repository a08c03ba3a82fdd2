#include "common/reinforcement/view_chain.h"

#include <fmt/ranges.h>

#include <cmath>

#include "common/image/codec.h"

namespace tarmill::reinforcement {
namespace {

constexpr auto kStorableStages =
    std::to_array<std::string_view>({"resize", "center_crop", "random_crop", "random_resized_crop",
                                     "flip", "rand_augment", "random_erasing"});

// Requires that a chain has read the stages, and so given each its options.
ViewLayout layout_of(const recipe::Setting& stages) {
  ViewLayout layout;
  const auto* allowed = kStorableStages.begin();
  for (const recipe::Setting& entry : stages.items()) {
    const std::string& given = entry.value().children.front().key;
    const std::string_view name = given == "horizontal_flip" ? std::string_view("flip") : given;
    allowed = std::find(allowed, kStorableStages.end(), name);
    if (allowed == kStorableStages.end()) {
      entry.refuse(
          fmt::format("a view can hold only these stages, each once and in this order: {}.",
                      fmt::join(kStorableStages, ", ")));
    }
    ++allowed;
    const recipe::Setting options = entry.key(given);
    if (options.value().find("interpolation") != nullptr &&
        options.key("interpolation").is_list()) {
      options.key("interpolation").expected("one name, as a view cannot hold a drawn filter");
    }
    if (name == "random_crop") layout.has_window = true;
    if (name == "random_resized_crop") layout.has_crop = true;
    if (name == "rand_augment") {
      layout.operations = options.key("num_ops").small_integer(0, augment::Operations::kCapacity);
    }
    if (name == "random_erasing") {
      layout.has_erasing = true;
      if (options.key("value").is("random")) options.key("value").expected("a colour, in a view");
    }
  }
  return layout;
}

}  // namespace

ViewChain::ViewChain(const recipe::Setting& stages, const recipe::Setting& mix)
    : chain_(stages), mixers_(augment::read_mixers(mix)), layout_(layout_of(stages)) {
  const auto size = chain_.fixed_size({});
  if (!size || chain_.is_progressive()) {
    stages.refuse("all views must have one size. End the crops with one of fixed size.");
  }
  size_ = *size;
  if (mixers_.size() > 2 || (mixers_.size() == 2 && mixers_[0].kind == mixers_[1].kind)) {
    mix.refuse("a view can hold one mixup and one cutmix.");
  }
  layout_.has_mixing = !mixers_.empty();
}

StoredView ViewChain::draw_mixing(RngKey key, std::int64_t sample, std::int64_t first,
                                  std::int64_t end) const {
  Random random(key);
  StoredView view;
  for (const augment::Mixer& mixer : mixers_) {
    if (random.uniform() >= mixer.chance) continue;
    if (mixer.kind == augment::Mixer::Kind::mixup) {
      view.own_share = static_cast<float>(mixer.draw_share(random));
    } else {
      view.pasted = mixer.draw_box(size_, random);
    }
  }
  if (view.is_mixed()) {
    const std::int64_t count = end - first;
    const std::int64_t offset = 1 + random.below(std::max<std::int64_t>(count - 1, 1));
    view.partner = static_cast<std::uint32_t>(first + (sample - first + offset) % count);
  }
  return view;
}

augment::Choices ViewChain::draw(image::Size image, RngKey key,
                                 augment::Chain::SampledParams& sampled) const {
  constexpr int kMaxCoordinate = std::numeric_limits<std::uint16_t>::max();
  chain_.draw(image, key, {}, sampled);
  const augment::Choices choices = chain_.save(sampled);
  for (const image::Box box : {choices.window, choices.crop}) {
    if (std::max(box.bottom(), box.right()) > kMaxCoordinate) {
      throw image::BadImage("at {}x{}, the stages would grow a side past {} pixels", image.width,
                            image.height, kMaxCoordinate);
    }
  }
  chain_.restore(image, choices, sampled);
  return choices;
}

bool read_partner_scope(const recipe::Setting& setting) {
  return setting.choice(std::array{partner_scope_name(false), partner_scope_name(true)}) == 1;
}

void mix_images(const StoredView& view, image::ConstImageView partner, image::ImageView own) {
  if (view.own_share) {
    constexpr int kOne = 1 << 16;
    const auto weight = static_cast<int>(std::rint(*view.own_share * kOne));
    const auto blend = [weight](int mine, int theirs) {
      return static_cast<std::uint8_t>((weight * mine + (kOne - weight) * theirs + kOne / 2) >> 16);
    };
    for (int y = 0; y < own.box.height; ++y) {
      std::transform(own.row(y), own.row(y) + own.row_bytes(), partner.row(y), own.row(y), blend);
    }
  }
  if (view.pasted && view.pasted->size().pixels() > 0)
    image::copy_pixels(partner, own.crop(*view.pasted));
}

}  // namespace tarmill::reinforcement
