#pragma once

#include <optional>
#include <string>

#include "common/recipe/setting.h"
#include "loader/outputs/output.h"

namespace tarmill::loader::outputs {

/// A member that is an image, with the stages and the random choices of each of its views.
class AugmentedImage {
 public:
  /// The image that `options`, the entry of the `image` output called `name`, describe.
  AugmentedImage(const std::string& name, const recipe::Setting& options, const batch::Job& job);
  /// The default output's image.
  explicit AugmentedImage(const batch::Job& job);

  [[nodiscard]] const shards::FieldChoice& choice() const { return choice_; }
  [[nodiscard]] const augment::Chain& chain() const { return chain_; }
  /// Empty if the output has no dimension for views.
  [[nodiscard]] std::optional<int> views() const { return views_; }

  /// Requires that the sample is usable.
  [[nodiscard]] StoredMember member(const read::EncodedSample& sample) const {
    return StoredMember::required(sample, choice_);
  }

  /// One view of a row's image, which is drawn into `pixels` if those are given.
  [[nodiscard]] View view(const read::SampleStream& stream, augment::TrainingProgress progress,
                          Row& row, int view, std::optional<image::ImageView> pixels = {}) const;

  /// The size of a batch's images. If the stages leave it open, the first sound header sets it.
  [[nodiscard]] image::Size size_in(const BatchContext& context) const;

 private:
  std::string setting_;
  shards::FieldChoice choice_;
  augment::Chain chain_;
  std::optional<int> views_;
  std::int64_t name_hash_ = 0;  // 0 for the output called `image`.
};

}  // namespace tarmill::loader::outputs
