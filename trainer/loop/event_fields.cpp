#include "trainer/loop/event_fields.h"

#include <algorithm>

namespace tarmill::trainer::loop {
namespace {

Json seconds_left(Replica& replica, double speed) {
  const recipe::Quantity& length = replica.config().intervals.length;
  if (length.is_amount()) {
    const std::int64_t left = length.samples(replica.train_set().samples) - replica.samples();
    return std::max(0.0, static_cast<double>(left) / speed);
  }
  if (length.unit != recipe::Quantity::Unit::seconds) return nullptr;
  return std::max(0.0, length.value - replica.progress().task_schedule.seconds);
}

double quantization_error_of(Replica& replica) {
  return replica.engine().classifier(engine::EvalTarget::model).quantization_error();
}

double epochs_seen(const Replica& replica) {
  return static_cast<double>(replica.samples()) / static_cast<double>(replica.train_set().samples);
}

}  // namespace

Json fields_of(const Evaluation& evaluation) {
  const engine::Scores& scores = evaluation.scores;
  Json fields{{"count", scores.count},
              {"top1", scores.top1()},
              {"top5", scores.top5()},
              {"loss", scores.loss()},
              {"confidence", scores.mean(scores.confidence_sum)}};
  if (!evaluation.precisions.empty()) fields["map"] = evaluation.map();
  return fields;
}

Json report_fields(const checkpoint::Meter& meter, Replica& replica) {
  const engine::Scores& scores = meter.scores;
  const double speed = static_cast<double>(meter.samples) / std::max(meter.seconds, 1e-6);
  Json fields{{"loss", scores.loss()},
              {"top1", scores.top1()},
              {"lr", replica.progress().learning_rate},
              {"samples_per_second", speed},
              {"seconds_left", seconds_left(replica, speed)},
              {"epoch", epochs_seen(replica)}};
  const engine::EngineConfig& engine = replica.config().engine;
  for (std::size_t i = 0; i < engine.objective.metrics.size(); ++i)
    fields[engine.objective.metrics[i]] = scores.mean(scores.metric_sums.at(i));
  if (engine.model.quantizer) fields["quantization_error"] = quantization_error_of(replica);
  return fields;
}

Json eval_fields(const Evaluation& evaluation, const std::optional<Evaluation>& ema,
                 Replica& replica) {
  const engine::Scores& trained = replica.progress().since_evaluation;
  Json fields = fields_of(evaluation);
  fields["epoch"] = epochs_seen(replica);
  fields["lr"] = replica.progress().learning_rate;
  fields["train_loss"] = trained.count > 0 ? Json(trained.loss()) : Json();
  fields["train_top1"] = trained.count > 0 ? Json(trained.top1()) : Json();
  fields["quantization_error"] = quantization_error_of(replica);
  if (ema) {
    fields.update({{"ema_top1", ema->scores.top1()},
                   {"ema_top5", ema->scores.top5()},
                   {"ema_loss", ema->scores.loss()}});
    if (!ema->precisions.empty()) fields["ema_map"] = ema->map();
  }
  return fields;
}

}  // namespace tarmill::trainer::loop
