#pragma once

#include <string>
#include <vector>

#include "common/base/json.h"
#include "common/batch/batch_source.h"
#include "trainer/config/train_config.h"
#include "trainer/distributed/group.h"

namespace tarmill::trainer::loop {

/// One rank's part in `tarmill eval` and `tarmill quantize`.
class Scoring {
 public:
  /// Loads `model.weights`, to score them under each of `quantizers`, which are YAML values of
  /// `quantize`. `val` must outlive this object.
  Scoring(config::TrainConfig config, const shards::DatasetInfo& val,
          std::vector<std::string> quantizers, bool breaks_down, tensor::Device device);

  /// Returns `samples`, `top1`, `top5`, `loss` and any `map` and `quantization_error`, for each
  /// quantizer. With `breaks_down`, it adds the `breakdown`, and each class's `precisions`. If a
  /// rank is lost, the evaluation under way starts again.
  [[nodiscard]] Json run(distributed::Group& group, batch::BatchSource& source);

 private:
  [[nodiscard]] std::optional<Json> score_next(distributed::Group& group,
                                               batch::BatchSource& source);

  config::TrainConfig config_;
  const shards::DatasetInfo& val_;
  const std::vector<std::string> quantizers_;
  const bool breaks_down_;
  const tensor::Device device_;
  runners::TrainedModel model_;
  Json results_ = Json::array();
};

}  // namespace tarmill::trainer::loop
