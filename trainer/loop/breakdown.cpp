#include "trainer/loop/breakdown.h"

#include <algorithm>
#include <cmath>
#include <tuple>

#include "common/batch/labelled_batch.h"
#include "common/batch/output_fields.h"

namespace tarmill::trainer::loop {
namespace {

Breakdown::Mistake judge_single(std::span<const float> logits, std::int64_t label) {
  const auto top = std::ranges::max_element(logits);
  double total = 0;
  for (const float logit : logits) total += std::exp(static_cast<double>(logit - *top));
  if (std::isnan(total)) return {.truth = {label}, .guess = {Breakdown::kNoGuess}};
  return {.truth = {label}, .guess = {top - logits.begin()}, .confidence = 1 / total};
}

Breakdown::Mistake judge_list(std::span<const float> logits, std::span<const float> flags) {
  Breakdown::Mistake result;
  for (std::size_t i = 0; i < logits.size(); ++i) {
    const bool is_true = flags[i] > 0;
    const bool is_guessed = logits[i] > 0;
    if (is_true) result.truth.push_back(static_cast<std::int64_t>(i));
    if (is_guessed) result.guess.push_back(static_cast<std::int64_t>(i));
    const double confidence = 1 / (1 + std::exp(-std::abs(static_cast<double>(logits[i]))));
    if (is_true != is_guessed) result.confidence = std::fmax(result.confidence, confidence);
  }
  return result;
}

}  // namespace

void Breakdown::add(const batch::Batch& batch, const Array& logits) {
  const auto classes = static_cast<std::size_t>(logits.shape.at(1));
  const auto weights = batch[batch::Batch::kWeights].values<float>();
  const bool has_lists = batch.fields.contains(batch::Batch::kLabelLists);
  const bool has_names = batch.fields.contains(batch::output_field("path"));
  const auto keys = has_names ? batch::texts_in(batch, "key") : std::vector<std::string>();
  const auto paths = has_names ? batch::texts_in(batch, "path") : std::vector<std::string>();
  for (std::size_t row = 0; row < weights.size(); ++row) {
    if (weights[row] == 0) continue;
    const auto row_of = [&](const Array& table) {
      return table.values<float>().subspan(row * classes, classes);
    };
    Mistake sample = has_lists
                         ? judge_list(row_of(logits), row_of(batch[batch::Batch::kLabelLists]))
                         : judge_single(row_of(logits),
                                        batch[batch::Batch::kLabels].values<std::int64_t>()[row]);
    if (!has_lists) ++confusion[{sample.truth.front(), sample.guess.front()}];
    if (!has_names || sample.truth == sample.guess) continue;
    sample.key = keys[row];
    sample.path = paths[row];
    mistakes.push_back(std::move(sample));
  }
}

Breakdown Breakdown::gathered(distributed::Group& group) const {
  Breakdown all;
  for (const std::string& text : group.gather(to_text(encode()))) {
    Breakdown part = decode(Json::parse(text));
    for (const auto& [cell, count] : part.confusion) all.confusion[cell] += count;
    std::ranges::move(part.mistakes, std::back_inserter(all.mistakes));
  }
  std::ranges::sort(all.mistakes, [](const Mistake& a, const Mistake& b) {
    return std::tie(b.confidence, a.key, a.path) < std::tie(a.confidence, b.key, b.path);
  });
  return all;
}

Json Breakdown::encode() const {
  Json rows = Json::array();
  for (const auto& [key, path, truth, guess, confidence] : mistakes)
    rows.push_back({key, path, truth, guess, confidence});
  return {{"confusion", confusion}, {"mistakes", rows}};
}

Breakdown Breakdown::decode(const Json& json) {
  Breakdown breakdown{.confusion = json.at("confusion")};
  for (const Json& row : json.at("mistakes"))
    breakdown.mistakes.push_back({row.at(0), row.at(1), row.at(2), row.at(3), row.at(4)});
  return breakdown;
}

}  // namespace tarmill::trainer::loop
