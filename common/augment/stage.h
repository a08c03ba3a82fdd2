#pragma once

#include <array>
#include <cstdint>
#include <cstring>
#include <optional>
#include <type_traits>

#include "common/augment/choices.h"
#include "common/augment/region.h"
#include "common/augment/size_schedule.h"
#include "common/base/random.h"

namespace tarmill::augment {

/// Everything that one stage chose for one image: a small value of the stage's own type.
class Params {
 public:
  template <class Choice>
  void set(const Choice& choice) {
    static_assert(std::is_trivially_copyable_v<Choice> && sizeof(Choice) <= sizeof(bytes_));
    std::memcpy(bytes_.data(), &choice, sizeof(Choice));
  }

  template <class Choice>
  [[nodiscard]] Choice get() const {
    Choice choice;
    std::memcpy(static_cast<void*>(&choice), bytes_.data(), sizeof(Choice));
    return choice;
  }

 private:
  std::array<std::uint8_t, 152> bytes_{};
};

/// Memory that a stage may use while it is applied.
struct Scratch {
  std::array<image::ImageBuffer, 2> between_operations;
  std::array<image::ImageBuffer, 2> within_operation;
};

/// What holds for the size of all images at one place in a chain. Empty parts depend on the image.
struct KnownSize {
  std::optional<image::Size> size;
  std::optional<int> longer_side;

  [[nodiscard]] static KnownSize exactly(image::Size size) {
    return {.size = size, .longer_side = std::max(size.height, size.width)};
  }
};

/// One augmentation. Choices are drawn before any pixel exists, which lets the decoder skip what
/// no stage will read, and lets stored choices be replayed. Immutable, so threads share it.
class Stage {
 public:
  /// What a stage does to one image. A chain skips `none`, and tries to fuse a `mirror` into
  /// the stage before.
  enum class Effect : std::uint8_t { none, mirror, scaling, other };

  virtual ~Stage() = default;

  /// Returns the schedule of output sizes. Null if the stage has no `size`.
  [[nodiscard]] virtual const SizeSchedule* sizes() const { return nullptr; }

  /// Returns what is known of every output's size, given what is known of every input's.
  [[nodiscard]] virtual KnownSize known_size(KnownSize in, TrainingProgress progress) const {
    return sizes() == nullptr ? in : KnownSize::exactly(sizes()->at(progress).size);
  }

  /// Makes the choices for an image of size `in`, and returns the size of the output.
  virtual image::Size draw(image::Size in, TrainingProgress progress, RngKey key,
                           Params& params) const = 0;

  /// Returns the box of the input that the box `out` of the output depends on. Never empty.
  [[nodiscard]] virtual image::Box needs(const Params& params, image::Box out) const = 0;

  /// Returns the region of the input that the region `out` of the output shows. Unlike `needs`, it
  /// has no margin for a filter, and may be empty.
  [[nodiscard]] virtual Region shows(const Params& /*params*/, Region out) const { return out; }

  /// Fills `out` from `in`, which covers `needs(params, out.box)`.
  virtual void apply(const Params& params, image::ConstImageView in, image::ImageView out,
                     Scratch& scratch) const = 0;

  [[nodiscard]] virtual Effect effect(const Params& /*params*/) const { return Effect::other; }
  /// Changes `params` so that the stage writes each row from right to left, which saves the chain a
  /// pass over the pixels. Returns false if the stage cannot.
  [[nodiscard]] virtual bool fuse_mirror(Params& /*params*/) const { return false; }

  /// `save` and `restore` serve the stages that a reinforcement set can hold. `restore` stands in
  /// for `draw`, and throws `DataError` if the choices cannot be this stage's. The defaults suit a
  /// stage with no random choice.
  virtual void save(const Params& /*params*/, Choices& /*choices*/) const {}
  virtual image::Size restore(image::Size in, const Choices& /*choices*/, Params& params) const {
    return draw(in, {}, kReplayKey, params);
  }

 protected:
  /// Stands in for a key in `restore`, where nothing is left to chance.
  static constexpr RngKey kReplayKey{0, RngPurpose::replay};
};

}  // namespace tarmill::augment
