#pragma once

#include <functional>
#include <string>
#include <vector>

#include "common/batch/batch_source.h"
#include "trainer/config/train_config.h"
#include "trainer/distributed/group.h"

namespace tarmill::trainer::loop {

/// A safetensors header may have 100 MB, and each image's features take an entry of it.
inline constexpr std::int64_t kMaxImagesWithFeatures = 500'000;

struct Prediction {
  std::string key;                    // Empty for an image that is a file of its own.
  std::string path;                   // Empty if a shard does not say where its sample came from.
  std::vector<std::int64_t> classes;  // The likeliest first.
  std::vector<float> probabilities;
  std::vector<float> features;
  std::string failure;  // If not empty, why there is no prediction.
};

struct PredictionRequest {
  int top = 5;
  bool has_features = false;
};

/// Gives predictions for batches, with no key or path.
class Predictor {
 public:
  /// Throws `UsageError` if the request cannot be served for so many `images`.
  Predictor(const runners::TrainedModel& model, const config::TrainConfig& config,
            tensor::Device device, PredictionRequest request, std::int64_t images);

  [[nodiscard]] std::vector<Prediction> predict(const batch::Batch& batch) const;

 private:
  PredictionRequest request_;
  std::unique_ptr<engine::Classifier> classifier_;
};

/// One rank's part in `tarmill predict` on shards. It replaces the content of `part` with the
/// predictions for its own run of the samples of `val`, and needs no other rank.
void predict_share(const config::TrainConfig& config, const shards::DatasetInfo& val,
                   batch::BatchSource& source, PredictionRequest request, const Path& part,
                   const distributed::GroupOptions& options,
                   const std::function<void(std::int64_t)>& on_progress);

/// Visits the predictions in a finished part.
void read_predictions(const File& part, const std::function<void(const Prediction&)>& visit);

}  // namespace tarmill::trainer::loop
