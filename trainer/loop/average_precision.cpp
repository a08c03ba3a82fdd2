#include "trainer/loop/average_precision.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <functional>
#include <limits>

namespace tarmill::trainer::loop {
namespace {

// `counts[i]` is the number of samples that reach `thresholds[i]` and no earlier one.
double average_precision(std::span<const float> thresholds, std::span<const std::int64_t> counts) {
  double sum = 0;
  std::int64_t retrieved = 0;
  for (std::size_t i = 0; i < thresholds.size(); ++i) {
    retrieved += counts[i];
    const auto hits =
        std::ranges::upper_bound(thresholds, thresholds[i], std::greater()) - thresholds.begin();
    sum += static_cast<double>(hits) / static_cast<double>(retrieved);
  }
  return thresholds.empty() ? 0 : sum / static_cast<double>(thresholds.size());
}

}  // namespace

double mean_average_precision(std::span<const ClassPrecision> classes) {
  double sum = 0;
  int present = 0;
  for (const auto& [positives, average] : classes) {
    sum += average;
    present += positives > 0 ? 1 : 0;
  }
  return sum / std::max(present, 1);
}

void AveragePrecision::add(std::span<const float> scores, std::span<const float> is_positive) {
  for (std::uint32_t label = 0; label < classes_; ++label) {
    const float score =
        std::isnan(scores[label]) ? -std::numeric_limits<float>::infinity() : scores[label];
    scores_.push_back(score);
    if (is_positive[label] == 0) continue;
    positives_.put<std::uint32_t>(label);
    positives_.put<std::uint32_t>(std::bit_cast<std::uint32_t>(score));
  }
}

std::vector<std::vector<float>> AveragePrecision::gather_thresholds(
    distributed::Group& group) const {
  std::vector<std::vector<float>> thresholds(classes_);
  for (const std::string& positives : group.gather(std::string(text_of(positives_.view())))) {
    for (ByteReader in(bytes_of(positives)); !in.at_end();) {
      std::vector<float>& own = thresholds.at(in.get<std::uint32_t>());
      own.push_back(std::bit_cast<float>(in.get<std::uint32_t>()));
    }
  }
  for (std::vector<float>& own : thresholds) std::ranges::sort(own, std::greater());
  return thresholds;
}

std::vector<ClassPrecision> AveragePrecision::reduce(distributed::Group& group) const {
  const auto thresholds = gather_thresholds(group);
  // Each class has a count for each threshold, and one more for the samples below them all.
  std::vector<std::size_t> starts{0};
  for (const std::vector<float>& own : thresholds) starts.push_back(starts.back() + own.size() + 1);
  std::vector<std::int64_t> counts(starts.back());
  for (std::size_t i = 0; i < scores_.size(); ++i) {
    const std::vector<float>& own = thresholds[i % classes_];
    const auto higher = std::ranges::lower_bound(own, scores_[i], std::greater()) - own.begin();
    ++counts[starts[i % classes_] + static_cast<std::size_t>(higher)];
  }
  group.all_reduce(counts);

  std::vector<ClassPrecision> result;
  result.reserve(classes_);
  for (std::size_t label = 0; label < classes_; ++label) {
    result.push_back({.positives = std::ssize(thresholds[label]),
                      .average = average_precision(thresholds[label],
                                                   std::span(counts).subspan(starts[label]))});
  }
  return result;
}

}  // namespace tarmill::trainer::loop
