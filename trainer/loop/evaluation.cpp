#include "trainer/loop/evaluation.h"

#include <limits>

namespace tarmill::trainer::loop {
namespace {

void add_good_samples(const batch::Batch& batch, const Array& logits, AveragePrecision& precision) {
  const auto classes = static_cast<std::size_t>(logits.shape.at(1));
  const auto weights = batch[batch::Batch::kWeights].values<float>();
  const auto flags = batch[batch::Batch::kLabelLists].values<float>();
  for (std::size_t row = 0; row < weights.size(); ++row) {
    if (weights[row] == 0) continue;
    precision.add(logits.values<float>().subspan(row * classes, classes),
                  flags.subspan(row * classes, classes));
  }
}

}  // namespace

double Evaluation::merit(config::BestBy by) const {
  if (!scores.finite) return std::numeric_limits<double>::quiet_NaN();
  if (by == config::BestBy::loss) return -scores.loss();
  return by == config::BestBy::map ? map() : scores.top1();
}

std::optional<Evaluation> evaluate(engine::Classifier& classifier, distributed::Group& group,
                                   batch::BatchSource& source, const config::TrainConfig& config,
                                   const shards::DatasetInfo& val, const EvaluationHooks& hooks) {
  const distributed::RankInfo& rank_info = group.rank_info();
  const runners::ModelConfig& model = config.engine.model;
  const int micro = config.stream.micro;
  const std::int64_t count = config.eval_count(val);
  const batch::BatchPlan plan{.first = std::int64_t{rank_info.rank} * micro,
                              .micro = micro,
                              .stride = std::int64_t{rank_info.world_size()} * micro,
                              .end = count};
  source.set_plan(config.stream.job(shards::Split::val, val), plan);
  Evaluation evaluation;
  AveragePrecision precision(model.classes);
  // An all-reduce in every round lets a long evaluation be stopped, and a lost rank be noticed.
  for (std::int64_t index = 0; index * plan.stride < count; ++index) {
    Contribution contribution;
    if (const auto batch = plan.at(index).count > 0
                               ? contribution.fetch(source, group, model.classes)
                               : std::nullopt) {
      const auto logits = classifier.score(*batch, rank_info.world_size(), contribution.stats);
      if (model.is_multi_label) add_good_samples(*batch, logits(), precision);
      if (hooks.observe) hooks.observe(*batch, logits());
    }
    if (!hooks.reduce(contribution) || contribution.stats.unfinished > 0) return std::nullopt;
    evaluation.scores.add(contribution.stats);
  }
  if (model.is_multi_label) evaluation.precisions = precision.reduce(group);
  return evaluation;
}

}  // namespace tarmill::trainer::loop
