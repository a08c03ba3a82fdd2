#include "trainer/loop/scoring.h"

#include "common/base/log.h"
#include "common/base/progress_bar.h"
#include "common/base/stop_signals.h"
#include "common/recipe/yaml.h"
#include "trainer/checkpoint/stored_model.h"
#include "trainer/loop/evaluation.h"

namespace tarmill::trainer::loop {

Scoring::Scoring(const config::TrainConfig& config, const shards::DatasetInfo& val,
                 std::vector<std::string> quantizers, tensor::Device device)
    : config_(config),
      val_(val),
      quantizers_(std::move(quantizers)),
      device_(device),
      model_(checkpoint::load_stored_model(config.first_weights.value_or(config::WeightsSource{}))
                 .as(config.engine.model, val.classes())) {
  runners::check_sizes(model_.model.choice, config.engine.sizes.val, shards::Split::val);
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

  const std::int64_t count = config_.eval_count(val_);
  const bool is_leader = group.rank_info().is_leader();
  std::optional<ProgressBar> bar;
  if (is_leader) bar.emplace("evaluating", count);
  const auto reduce = [&](Contribution& contribution) {
    if (stop_signals::first() != 0) throw Cancelled();
    group.all_reduce(contribution.stats.values());
    for (const batch::BadSample& bad : contribution.all_bad(group)) {
      if (is_leader && results_.empty()) log::warning("{}", bad.description());
    }
    if (bar) bar->advance(static_cast<std::uint64_t>(contribution.stats.weight));
    return true;
  };
  const auto scores =
      evaluate(*classifier, group, source, config_.stream.job(shards::Split::val, val_), count,
               config_.stream.micro, model_.model.classes, reduce);
  if (!scores) return std::nullopt;
  Json result{{"samples", scores->count},
              {"top1", scores->top1()},
              {"top5", scores->top5()},
              {"loss", scores->loss()}};
  if (model_.model.quantizer) result["quantization_error"] = classifier->quantization_error();
  return result;
}

}  // namespace tarmill::trainer::loop
