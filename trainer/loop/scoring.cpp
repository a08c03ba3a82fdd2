#include "trainer/loop/scoring.h"

#include "common/base/log.h"
#include "common/base/progress_bar.h"
#include "common/base/stop_signals.h"
#include "common/recipe/yaml.h"
#include "trainer/checkpoint/stored_model.h"
#include "trainer/loop/breakdown.h"
#include "trainer/loop/evaluation.h"

namespace tarmill::trainer::loop {

Scoring::Scoring(config::TrainConfig config, const shards::DatasetInfo& val,
                 std::vector<std::string> quantizers, bool breaks_down, tensor::Device device)
    : config_(std::move(config)),
      val_(val),
      quantizers_(std::move(quantizers)),
      breaks_down_(breaks_down),
      device_(device),
      model_(checkpoint::load_stored_model(config_.first_weights.value_or(config::WeightsSource{}))
                 .as(config_.engine.model, val.classes())) {
  config_.engine.model.classes = model_.model.classes;
  runners::check_sizes(model_.model.choice, config_.engine.sizes.val, shards::Split::val);
  config::check_labels(val, model_.model.classes, model_.class_names);
}

Json Scoring::run(distributed::Group& group, batch::BatchSource& source) {
  while (true) {
    try {
      (void)group.reform([] { return true; });
      for (const std::string& text : group.gather(to_text(results_))) {
        if (Json theirs = Json::parse(text); theirs.size() > results_.size()) results_ = theirs;
      }
      group.formed();
      while (results_.size() < quantizers_.size()) {
        const auto result = score_next(group, source);
        if (!result) break;
        results_.push_back(*result);
      }
      if (results_.size() == quantizers_.size()) return results_;
    } catch (const distributed::GroupBroken&) {
      continue;
    }
  }
}

std::optional<Json> Scoring::score_next(distributed::Group& group, batch::BatchSource& source) {
  recipe::Value quantizer = recipe::parse_yaml(quantizers_[results_.size()]);
  model_.model.quantizer = runners::read_quantizer(recipe::Setting(quantizer, "quantize"));
  const auto classifier = engine::make_classifier({&model_, 1}, device_, config_.engine.precision);

  const bool is_leader = group.rank_info().is_leader();
  std::optional<ProgressBar> bar;
  if (is_leader) bar.emplace("evaluating", config_.eval_count(val_));
  const auto reduce = [&](Contribution& contribution) {
    if (stop_signals::first() != 0) throw Cancelled();
    group.all_reduce(contribution.stats.values());
    for (const batch::BadSample& bad : contribution.all_bad(group)) {
      if (is_leader && results_.empty()) log::warning("{}", bad.description());
    }
    if (bar) bar->advance(static_cast<std::uint64_t>(contribution.stats.weight));
    return true;
  };
  EvaluationHooks hooks{.reduce = reduce};
  Breakdown breakdown;
  if (breaks_down_) hooks.observe = std::bind_front(&Breakdown::add, &breakdown);
  const auto evaluation = evaluate(*classifier, group, source, config_, val_, hooks);
  if (!evaluation) return std::nullopt;
  const engine::Scores& scores = evaluation->scores;
  Json result{{"samples", scores.count},
              {"top1", scores.top1()},
              {"top5", scores.top5()},
              {"loss", scores.loss()}};
  if (model_.model.is_multi_label) result["map"] = evaluation->map();
  if (model_.model.quantizer) result["quantization_error"] = classifier->quantization_error();
  if (!breaks_down_) return result;
  result["breakdown"] = breakdown.gathered(group).encode();
  result["precisions"] = Json::array();
  for (const auto& [positives, average] : evaluation->precisions)
    result["precisions"].push_back({positives, average});
  return result;
}

}  // namespace tarmill::trainer::loop
