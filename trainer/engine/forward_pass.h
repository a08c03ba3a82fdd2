#pragma once

#include <functional>

#include "trainer/engine/classifier.h"
#include "trainer/engine/device_stats.h"
#include "trainer/engine/uploader.h"

namespace tarmill::trainer::engine {

/// A `Classifier` over anything that turns images into logits.
class ForwardPass final : public Classifier {
 public:
  struct Source {
    std::function<at::Tensor(const at::Tensor& images)> logits;
    std::function<double()> quantization_error = [] { return 0; };
    std::shared_ptr<const at::Tensor> features;  // Where `logits` leaves them, if it does.
  };

  ForwardPass(const tensor::DeviceContext& context, const runners::ModelConfig& model,
              Source source)
      : uploader_(context, model.normalization),
        stats_(context),
        is_multi_label_(model.is_multi_label),
        source_(std::move(source)) {}

  Logits score(const batch::Batch& batch, int terms, StepStats& stats) override;
  [[nodiscard]] batch::TopK top_k(const batch::Batch& batch, int top) override;
  [[nodiscard]] Array features() override;
  [[nodiscard]] double quantization_error() override { return source_.quantization_error(); }

 private:
  Uploader uploader_;
  DeviceStats stats_;
  bool is_multi_label_;
  Source source_;
};

}  // namespace tarmill::trainer::engine
