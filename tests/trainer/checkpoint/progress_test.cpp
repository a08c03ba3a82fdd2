#include "trainer/checkpoint/progress.h"

#include <cmath>

#include "tests/support/support.h"

namespace tarmill::trainer::checkpoint {

TEST(Progress, CountsEachEvaluationOnceAndStartsAfreshWithAnotherScore) {
  Progress progress;
  const auto note = [&](std::int64_t samples, config::BestBy by, double score) {
    progress = decode_progress(encode_progress(progress));
    progress.task_schedule.samples = samples;
    const bool is_best = progress.note_evaluation(by, score);
    return std::pair(is_best, progress.task_schedule.evaluations_since_best);
  };
  EXPECT_EQ(note(1, config::BestBy::top1, 0.5), std::pair(true, 0));
  EXPECT_EQ(note(1, config::BestBy::top1, 0.5), std::pair(true, 0));
  EXPECT_EQ(note(2, config::BestBy::top1, 0.5), std::pair(false, 1));
  EXPECT_EQ(note(2, config::BestBy::top1, 0.5), std::pair(false, 1));
  EXPECT_EQ(note(3, config::BestBy::top1, NAN), std::pair(false, 2));
  EXPECT_EQ(note(4, config::BestBy::loss, -7), std::pair(true, 0));
  EXPECT_THAT(progress.best_at, ElementsAre(1, 4));
}

TEST(Progress, OfTheFirstReleaseKeepsItsBestScoreAndItsDistillationSums) {
  const Progress progress = decode_progress(
      R"({"best_top1": 0.5, "meter": {"scores": {"label_loss_sum": 1, "teacher_loss_sum": 2}}})");
  EXPECT_EQ(progress.best_score, 0.5);
  EXPECT_EQ(progress.best_by, config::BestBy::top1);
  EXPECT_THAT(progress.meter.scores.metric_sums, ElementsAre(1, 2, 0, 0));
}

}  // namespace tarmill::trainer::checkpoint
