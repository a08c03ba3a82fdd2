#include "trainer/loop/evaluation.h"

namespace tarmill::trainer::loop {

std::optional<engine::Scores> evaluate(engine::Classifier& classifier, distributed::Group& group,
                                       batch::BatchSource& source, const batch::Job& job,
                                       std::int64_t count, int micro, int classes,
                                       const std::function<bool(Contribution&)>& reduce) {
  const distributed::RankInfo& rank_info = group.rank_info();
  const batch::BatchPlan plan{.first = std::int64_t{rank_info.rank} * micro,
                              .micro = micro,
                              .stride = std::int64_t{rank_info.world_size()} * micro,
                              .end = count};
  source.set_plan(job, plan);
  engine::Scores scores;
  // An all-reduce in every round lets a long evaluation be stopped, and a lost rank be noticed.
  for (std::int64_t index = 0; index * plan.stride < count; ++index) {
    Contribution contribution;
    if (const auto batch =
            plan.at(index).count > 0 ? contribution.fetch(source, group, classes) : std::nullopt) {
      classifier.score(*batch, rank_info.world_size(), contribution.stats);
    }
    if (!reduce(contribution) || contribution.stats.unfinished > 0) return std::nullopt;
    scores.add(contribution.stats);
  }
  return scores;
}

}  // namespace tarmill::trainer::loop
