#include "trainer/loop/predicting.h"

#include <fcntl.h>

#include <algorithm>

#include "common/base/json.h"
#include "common/base/progress_bar.h"
#include "common/base/stop_signals.h"
#include "common/base/text.h"
#include "common/batch/labelled_batch.h"
#include "trainer/checkpoint/stored_model.h"

namespace tarmill::trainer::loop {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Prediction, key, path, classes, probabilities, features, failure)

namespace {

template <class T>
std::vector<T> row_of(std::span<const T> table, std::size_t row, std::size_t rows) {
  const auto values = table.subspan(row * (table.size() / rows), table.size() / rows);
  return {values.begin(), values.end()};
}

void name_samples(const batch::Batch& batch, std::vector<Prediction>& predictions) {
  const auto keys = batch::texts_in(batch, "key");
  const auto paths = batch::texts_in(batch, "path");
  const auto numbers = batch[batch::Batch::kSamples].values<std::int64_t>();
  for (std::size_t row = 0; row < predictions.size(); ++row) {
    predictions[row].key = keys[row];
    predictions[row].path = paths[row];
    const auto bad = std::ranges::find(batch.bad, numbers[row], &batch::BadSample::sample);
    if (bad != batch.bad.end()) predictions[row].failure = bad->description("is skipped");
  }
}

// A part is a series of batches, each its length and then CBOR, which can carry any bytes as text.
void append_predictions(const std::vector<Prediction>& predictions, const File& part) {
  ByteWriter out;
  out.put_text(text_of(nlohmann::json::to_cbor(predictions)));
  part.write(out.view());
}

}  // namespace

Predictor::Predictor(const runners::TrainedModel& model, const config::TrainConfig& config,
                     tensor::Device device, PredictionRequest request, std::int64_t images)
    : request_{.top = std::min(request.top, model.model.classes),
               .has_features = request.has_features} {
  if (request.has_features && images > kMaxImagesWithFeatures) {
    throw UsageError("--features: one file holds {} images at most, and these are {}. Name fewer.",
                     format_count(kMaxImagesWithFeatures), format_count(images));
  }
  runners::check_sizes(model.model.choice, config.engine.sizes.val, shards::Split::val);
  classifier_ = engine::make_classifier(
      {&model, 1}, device, config.engine.precision,
      request.has_features ? engine::Features::kept : engine::Features::dropped);
}

std::vector<Prediction> Predictor::predict(const batch::Batch& batch) const {
  const batch::TopK top_k = classifier_->top_k(batch, request_.top);
  const Array features = request_.has_features ? classifier_->features() : Array();
  std::vector<Prediction> predictions(static_cast<std::size_t>(batch.count()));
  for (std::size_t row = 0, rows = predictions.size(); row < rows; ++row) {
    predictions[row] = {.classes = row_of<std::int64_t>(top_k.classes, row, rows),
                        .probabilities = row_of<float>(top_k.probabilities, row, rows),
                        .features = row_of(features.values<float>(), row, rows)};
  }
  return predictions;
}

void predict_share(const config::TrainConfig& config, const shards::DatasetInfo& val,
                   batch::BatchSource& source, PredictionRequest request, const Path& part,
                   const distributed::GroupOptions& options,
                   const std::function<void(std::int64_t)>& on_progress) {
  const runners::TrainedModel model =
      checkpoint::load_stored_model(config.first_weights.value_or(config::WeightsSource{}))
          .as(config.engine.model, 1);
  const Predictor predictor(model, config, options.device, request, val.samples);

  // Shares are whole micro-batches, so that no result depends on the number of ranks.
  const int micro = config.stream.micro;
  const std::int64_t batches = (val.samples + micro - 1) / micro;
  const auto start_of = [&](int rank) {
    return std::min(batches * rank / options.declared * micro, val.samples);
  };
  const std::int64_t first = start_of(options.order);
  const std::int64_t end = start_of(options.order + 1);
  const File file(part, O_WRONLY | O_TRUNC);
  if (first == end) return;
  source.set_plan(config.stream.job(shards::Split::val, val),
                  {.first = first, .micro = micro, .stride = micro, .end = end});
  std::optional<ProgressBar> bar;
  if (options.logs_waits) bar.emplace("predicting", end - first);
  for (std::int64_t position = first; position < end; position += micro) {
    const batch::Batch batch =
        batch::as_labelled(source.next(stop_signals::token()), model.model.classes);
    std::vector<Prediction> predictions = predictor.predict(batch);
    name_samples(batch, predictions);
    append_predictions(predictions, file);
    on_progress(position + batch.count() - first);
    if (bar) bar->advance(predictions.size());
    if (stop_signals::first() != 0) throw Cancelled();
  }
}

void read_predictions(const File& part, const std::function<void(const Prediction&)>& visit) {
  Bytes length(sizeof(std::uint32_t));
  for (std::uint64_t offset = 0; offset < part.status().size;) {
    part.read_at(offset, length);
    Bytes cbor(ByteReader(length).get<std::uint32_t>());
    part.read_at(offset + length.size(), cbor);
    offset += length.size() + cbor.size();
    std::ranges::for_each(nlohmann::json::from_cbor(cbor).get<std::vector<Prediction>>(), visit);
  }
}

}  // namespace tarmill::trainer::loop
