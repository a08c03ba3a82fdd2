#pragma once

#include <array>
#include <functional>
#include <memory>
#include <vector>

#include "common/augment/stage.h"
#include "common/recipe/setting.h"

namespace tarmill::augment {

/// Reads an entry such as `flip` or `{resize: {size: 256}}`, and writes its defaults into it.
[[nodiscard]] std::unique_ptr<Stage> read_stage(const recipe::Setting& entry);

/// A recipe's augmentation stages, in order. Immutable, so threads share it.
class Chain {
 public:
  /// The parameters drawn for one image, and the memory to apply them. Each thread reuses its own.
  class SampledParams {
   public:
    /// The part of the image that must be decoded.
    [[nodiscard]] image::Box needs() const { return boxes_.front(); }
    [[nodiscard]] image::Size output() const { return boxes_.back().size(); }

   private:
    friend Chain;
    std::vector<Params> params_;
    std::vector<image::Box> boxes_;  // What each stage reads, then the whole output.
    std::array<image::ImageBuffer, 2> buffers_;
    Scratch scratch_;
  };

  /// Called after each pass over the pixels, with whether that pass resized them.
  using PassCallback = std::function<void(bool scaled)>;

  /// Reads a list such as `[{resize: {size: 256}}, flip]`, and writes its defaults into it.
  explicit Chain(const recipe::Setting& stages);

  /// Returns the size of every output at that point of a run. Empty if it depends on the image.
  [[nodiscard]] std::optional<image::Size> fixed_size(TrainingProgress progress) const;
  /// Returns every output size in the course of a run. Empty if any depends on the image.
  [[nodiscard]] std::vector<image::Size> sizes() const;
  /// Whether a stage's size changes as a run goes on.
  [[nodiscard]] bool is_progressive() const;

  /// Draws every stage's parameters. Throws `UsageError` if the stages cannot serve an image
  /// of this size.
  void draw(image::Size image, RngKey key, TrainingProgress progress, SampledParams& sampled) const;

  /// Returns the box of the stored image that the output shows, to the nearest pixel. Padding is
  /// left out, so the box is empty if the output is all padding. Warps do not move it.
  [[nodiscard]] image::Box crop(const SampledParams& sampled) const;

  /// See `Stage::save` and `Stage::restore`.
  [[nodiscard]] Choices save(const SampledParams& sampled) const;
  void restore(image::Size image, const Choices& choices, SampledParams& sampled) const;

  /// `in` covers `sampled.needs()`, and `out` is the whole of `sampled.output()`.
  void apply(SampledParams& sampled, image::ConstImageView in, image::ImageView out,
             const PassCallback& on_pass = {}) const;

 private:
  template <class Choose>
  void prepare(image::Size image, SampledParams& sampled, const Choose& choose) const;

  std::vector<std::unique_ptr<Stage>> stages_;
};

}  // namespace tarmill::augment
