#pragma once

#include <span>

#include "trainer/runners/model_runner.h"

namespace tarmill::trainer::runners {

/// Frozen models whose probabilities are averaged. Each gets images at its own size, and
/// normalised as it was trained.
class Ensemble {
 public:
  /// `input_normalization` is how the images that the ensemble receives are normalised.
  Ensemble(std::span<const TrainedModel> models, const tensor::DeviceContext& context,
           const augment::Normalization& input_normalization);

  /// The next two require that the ensemble is not empty.
  [[nodiscard]] at::Tensor log_probabilities(const at::Tensor& images, double temperature = 1);
  [[nodiscard]] ModelRunner& first() const { return *members_.front().runner; }

 private:
  struct Member {
    std::unique_ptr<ModelRunner> runner;
    std::string source;
    int classes = 0;
    std::optional<image::Size> size;
    /// `scale` and `shift` renormalise the images, and are undefined if there is no need.
    at::Tensor scale;
    at::Tensor shift;
  };

  std::vector<Member> members_;
};

}  // namespace tarmill::trainer::runners
