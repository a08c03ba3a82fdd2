#include "trainer/loop/reinforcing.h"

#include <fmt/ranges.h>

#include "common/base/progress_bar.h"
#include "common/base/stop_signals.h"
#include "common/reinforcement/set_mixture.h"
#include "trainer/checkpoint/teachers.h"
#include "trainer/reinforcement/sidecars.h"

namespace tarmill::trainer::loop {

void reinforce_share(recipe::Value recipe, const shards::DatasetInfo& train,
                     batch::BatchSource& source, const Path& folder,
                     const distributed::GroupOptions& options,
                     const std::function<void(std::int64_t)>& on_progress) {
  tarmill::reinforcement::require_one_even_source(train);
  const config::TrainConfig config = config::read_config(recipe);
  const std::vector<runners::TrainedModel> teachers = checkpoint::load_teachers(config, train);
  const auto classifier =
      engine::make_classifier(teachers, options.device, config.engine.precision);

  std::optional<ProgressBar> bar;
  std::int64_t shown = 0;
  const runners::ModelConfig& first = teachers.front().model;
  reinforcement::SetPlan plan{
      .folder = folder,
      .config = reinforcement::read_reinforce(recipe::Setting(recipe).key("reinforce")),
      .stream = config.stream,
      .dataset = train,
      .classes = first.classes,
      .normalization = fmt::format("{{mean: {}, std: {}}}", first.normalization.mean,
                                   first.normalization.deviation),
      .max_bad = config.max_bad,
      .rank = options.order,
      .ranks = options.declared,
      .progress = [&](std::int64_t done, std::int64_t total) {
        on_progress(done);
        if (options.logs_waits && !bar) bar.emplace("reinforcing", total);
        if (bar) bar->advance(static_cast<std::uint64_t>(done - std::exchange(shown, done)));
      }};
  for (const runners::TrainedModel& teacher : teachers) {
    plan.teachers.push_back({.name = Path(teacher.model.choice.name).filename(),
                             .weights_hash = checkpoint::fingerprint_of(teacher)});
  }
  const auto score = [&](const batch::Batch& batch, int top) {
    return classifier->top_k(batch, top);
  };
  reinforcement::write_sidecars(source, plan, score, stop_signals::token());
}

}  // namespace tarmill::trainer::loop
