#include "trainer/commands/prediction_writer.h"

#include "common/base/json.h"
#include "common/base/log.h"
#include "common/base/text.h"
#include "trainer/weights/safetensors.h"

namespace tarmill::trainer::commands {
namespace {

const std::string& name_of(const loop::Prediction& prediction) {
  return prediction.key.empty() ? prediction.path : prediction.key;
}

}  // namespace

PredictionWriter::PredictionWriter(const OpenedWeights& weights, bool as_json, const Path& features)
    : weights_(weights), as_json_(as_json) {
  if (features.empty()) return;
  const Path folder = absolute(features).parent_path();
  make_folders(folder);
  features_file_.emplace(features);
  features_data_.emplace(scratch_file(folder));
}

void PredictionWriter::add(const loop::Prediction& prediction) {
  if (!prediction.failure.empty()) {
    log::error("{}", prediction.failure);
    has_failed_ = true;
    return;
  }
  print(prediction);
  if (features_data_) keep_features(prediction, *features_data_);
}

void PredictionWriter::print(const loop::Prediction& prediction) const {
  Json fields = prediction.key.empty() ? Json::object() : Json{{"key", prediction.key}};
  fields["path"] = prediction.path.empty() ? Json() : Json(prediction.path);
  std::string line = printable(name_of(prediction));
  for (std::size_t i = 0; i < prediction.classes.size(); ++i) {
    const std::string name = weights_.name_of_class(prediction.classes[i]);
    const float probability = prediction.probabilities[i];
    fields["top"].push_back(
        {{"label", prediction.classes[i]}, {"class", name}, {"probability", probability}});
    line += fmt::format("\t{}\t{:.4f}", printable(name), probability);
  }
  fmt::print("{}\n", as_json_ ? to_text(fields) : line);
}

void PredictionWriter::keep_features(const loop::Prediction& prediction, const File& data) {
  // JSON replaces bytes that are not UTF-8, which may make two names alike.
  const std::string own = Json::parse(to_text(name_of(prediction)));
  std::string name = own;
  for (int& uses = uses_of_name_[own]; uses++ > 0;) {
    name = fmt::format("{}#{}", own, uses);
    if (uses_of_name_.emplace(name, 1).second) break;
  }
  renamed_ += name == own ? 0 : 1;
  const std::size_t offset = entries_.empty() ? 0 : entries_.back().offset + entries_.back().size();
  entries_.push_back({.name = name, .shape = {std::ssize(prediction.features)}, .offset = offset});
  data.write(bytes_of<float>(prediction.features));
}

ExitStatus PredictionWriter::finish() {
  if (features_file_ && features_data_) {
    weights::write_safetensors_header(
        weights::format_safetensors_header({{"format", "pt"}}, entries_), *features_file_);
    Bytes block(1 << 20);
    for (std::uint64_t offset = 0; offset < features_data_->status().size; offset += block.size())
      features_file_->write(features_data_->read_up_to(offset, block));
    features_file_->publish();
  }
  if (renamed_ > 0)
    log::warning("--features: {} had the name of an earlier one, and got #2, #3 and so on after it",
                 count_of(renamed_, "image"));
  return has_failed_ ? ExitStatus::failed : ExitStatus::done;
}

}  // namespace tarmill::trainer::commands
