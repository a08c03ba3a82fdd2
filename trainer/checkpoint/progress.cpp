#include "trainer/checkpoint/progress.h"

#include <utility>

#include "common/base/json.h"

// The field names in this file are part of the checkpoint format, and must never change.

namespace tarmill::trainer::config {
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(ResolvedConfig, recipe, class_names,
                                                train_fingerprint, val_fingerprint, train_layout,
                                                train_rules, val_rules, teachers_fingerprint,
                                                sets_fingerprint, threads, device)
}  // namespace tarmill::trainer::config

namespace tarmill::trainer::engine {
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Scores, loss_sum, metric_sums, top1_hits, top5_hits,
                                                count, finite)
}  // namespace tarmill::trainer::engine

namespace tarmill::trainer::checkpoint {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Lineage::Start, id, samples)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Lineage, run, starts)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(TaskMarks, report, eval, checkpoint, finish)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(TaskSchedule, samples, seconds, open, report_timer,
                                                eval_timer, checkpoint_timer, keep_timer, kept,
                                                evaluated, evaluations_since_best)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Meter, scores, samples, seconds)

// NOLINTBEGIN(misc-use-internal-linkage): the library finds these by their argument's namespace.
void to_json(nlohmann::json& json, const BadSamples& bad) { json = bad.kept(); }
void from_json(const nlohmann::json& json, BadSamples& bad) {
  for (const std::int64_t sample : json.get<std::vector<std::int64_t>>()) bad.add(sample);
}
// NOLINTEND(misc-use-internal-linkage)

namespace {

// Calls `visit` with each field's name in the checkpoint format, and the field.
void for_each_field(auto& progress, const auto& visit) {
  visit("contract", progress.config);
  visit("origin", progress.origin);
  visit("lineage", progress.lineage);
  visit("agenda", progress.task_schedule);
  visit("meter", progress.meter);
  visit("since_evaluation", progress.since_evaluation);
  visit("rate", progress.learning_rate);
  visit("teachers_validated", progress.teachers_validated);
  visit("best_by", progress.best_by);
  visit("best_top1", progress.best_score);
  visit("best_at", progress.best_at);
  visit("bad_train", progress.bad.train);
  visit("bad_val", progress.bad.val);
}

// The first release had sums for distillation's two metrics alone.
void adopt_distillation_sums(nlohmann::json& scores) {
  if (!scores.contains("label_loss_sum")) return;
  scores["metric_sums"] = decltype(engine::Scores::metric_sums){scores.at("label_loss_sum"),
                                                                scores.at("teacher_loss_sum")};
}

}  // namespace

void Progress::forget_best_score() {
  best_score = kNoScore;
  task_schedule.evaluations_since_best = 0;
}

bool Progress::note_evaluation(config::BestBy by, double score) {
  constexpr std::size_t kRemembered = 4;
  const std::int64_t now = task_schedule.samples;
  if (std::exchange(task_schedule.evaluated, now) == now)
    return !best_at.empty() && best_at.back() == now;
  if (std::exchange(best_by, by) != by) forget_best_score();
  if (!(score > best_score)) {
    ++task_schedule.evaluations_since_best;
    return false;
  }
  best_score = score;
  task_schedule.evaluations_since_best = 0;
  best_at.push_back(now);
  if (best_at.size() > kRemembered) best_at.erase(best_at.begin());
  return true;
}

void Progress::continue_under(config::ResolvedConfig next) {
  if (next.train_fingerprint != config.train_fingerprint) bad.train = {};
  if (next.val_fingerprint != config.val_fingerprint) {
    bad.val = {};
    forget_best_score();
  }
  if (next.teachers_fingerprint != config.teachers_fingerprint) teachers_validated = false;
  config = std::move(next);
}

std::string encode_progress(const Progress& progress) {
  nlohmann::json stored;
  for_each_field(progress, [&](const char* name, const auto& field) { stored[name] = field; });
  return stored.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

Progress decode_progress(std::string_view text) {
  try {
    auto stored = nlohmann::json::parse(text);
    if (stored.contains("meter")) adopt_distillation_sums(stored["meter"]["scores"]);
    Progress progress;
    for_each_field(progress,
                   [&](const char* name, auto& field) { field = stored.value(name, field); });
    return progress;
  } catch (const nlohmann::json::exception& error) {
    throw DataError("its progress cannot be read: {}", error.what());
  }
}

}  // namespace tarmill::trainer::checkpoint
