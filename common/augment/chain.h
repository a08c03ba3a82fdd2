#pragma once

#include <array>
#include <functional>
#include <memory>
#include <vector>

#include "common/augment/stage.h"
#include "common/recipe/setting.h"

namespace tarmill {

/// Reads an entry such as `flip` or `{resize: {size: 256}}`, and writes its defaults into it.
[[nodiscard]] std::unique_ptr<Stage> read_stage(const Setting& entry);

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
    Spares spares_;
  };

  /// Hears of each pass over the pixels once it is done, and of whether it scaled them.
  using Progress = std::function<void(bool scaled)>;

  /// Reads a list such as `[{resize: {size: 256}}, flip]`, and writes its defaults into it.
  explicit Chain(const Setting& stages);

  /// The size of every output at that moment, unless it depends on the picture.
  [[nodiscard]] std::optional<Size> fixed_size(Moment moment) const;
  /// All that it ever gives. Empty if any depends on the picture.
  [[nodiscard]] std::vector<Size> sizes() const;
  /// Whether a stage's size changes as a run goes on.
  [[nodiscard]] bool is_progressive() const;

  /// Throws `UsageError` if the stages cannot serve a picture of this size.
  void draw(Size picture, Key key, Moment moment, Draft& draft) const;

  /// As those of `Stage`.
  [[nodiscard]] Choices save(const Draft& draft) const;
  void restore(Size picture, const Choices& choices, Draft& draft) const;

  /// `in` covers `draft.needs()`, and `out` is the whole of `draft.output()`.
  void apply(Draft& draft, ConstView in, View out, const Progress& progress = {}) const;

 private:
  template <class Choose>
  void prepare(Size picture, Draft& draft, const Choose& choose) const;

  std::vector<std::unique_ptr<Stage>> stages_;
};

}  // namespace tarmill
