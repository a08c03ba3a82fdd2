#pragma once

#include <array>
#include <functional>
#include <memory>
#include <vector>

#include "common/augment/stage.h"
#include "common/recipe/setting.h"

namespace tarmill {

/// The stages of a recipe, in order. Immutable, so threads share it.
class Chain {
 public:
  /// The choices for one picture, and the memory to carry them out. One per thread, reused.
  class Draft {
   public:
    /// The part of the picture that must be decoded.
    [[nodiscard]] Box needs() const { return boxes_.front(); }
    [[nodiscard]] Size output() const { return boxes_.back().size(); }

   private:
    friend Chain;
    std::vector<Params> params_;
    std::vector<Box> boxes_;  // What each stage reads, then the whole output.
    std::array<Canvas, 2> canvases_;
  };

  /// Hears of each pass over the pixels once it is done, and of whether it scaled them.
  using Progress = std::function<void(bool scaled)>;

  /// Reads a list such as `[{resize: {size: 256}}, flip]`, and writes its defaults into it.
  explicit Chain(const Setting& stages);

  /// The size of every output at `position`, unless it depends on the picture.
  [[nodiscard]] std::optional<Size> fixed_size(std::int64_t position) const;

  /// Throws `UsageError` if the stages cannot serve a picture of this size.
  void draw(Size picture, std::uint64_t seed, std::int64_t position, Draft& draft) const;

  /// `in` covers `draft.needs()`, and `out` is the whole of `draft.output()`.
  void apply(Draft& draft, ConstView in, View out, const Progress& progress = {}) const;

 private:
  std::vector<std::unique_ptr<Stage>> stages_;
};

}  // namespace tarmill
