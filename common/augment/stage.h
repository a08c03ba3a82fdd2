#pragma once

#include <array>
#include <cstdint>
#include <cstring>
#include <optional>
#include <type_traits>

#include "common/base/random.h"
#include "common/image/resample.h"

namespace tarmill {

/// Everything that one stage chose for one picture: a small value of the stage's own type.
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
  std::array<std::uint8_t, 64> bytes_{};
};

/// One augmentation. Choices are drawn before any pixel exists, which lets the decoder skip what
/// no stage will read, and lets stored choices be replayed. Immutable, so threads share it.
class Stage {
 public:
  virtual ~Stage() = default;

  /// The size of every output at `position`, if it does not depend on the picture. `in` is the
  /// same for the stage before.
  [[nodiscard]] virtual std::optional<Size> fixed_size(std::optional<Size> in,
                                                       std::int64_t position) const = 0;

  /// Makes the choices for a picture of size `in`, and returns the size of the output.
  virtual Size draw(Size in, std::int64_t position, Key key, Params& params) const = 0;

  /// The part of the input that the part `out` of the output is made of. Never empty.
  [[nodiscard]] virtual Box needs(const Params& params, Box out) const = 0;

  /// Fills `out` from `in`, which covers `needs(params, out.box)`.
  virtual void apply(const Params& params, ConstView in, View out) const = 0;

  /// These let a chain save a pass over the pixels. A stage that only scales says how; one that
  /// mirrors from left to right or else does nothing says which.
  [[nodiscard]] virtual std::optional<Scaling> as_scaling(const Params& /*params*/) const {
    return {};
  }
  [[nodiscard]] virtual std::optional<bool> as_mirror(const Params& /*params*/) const { return {}; }
};

}  // namespace tarmill
