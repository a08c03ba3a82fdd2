#include "trainer/run/scoring.h"

#include "common/base/log.h"
#include "common/base/progress_bar.h"
#include "common/base/stop_signals.h"
#include "trainer/run/checkpoint_shelf.h"
#include "trainer/run/rounds.h"

namespace tarmill {

Scoring::Scoring(const Path& weights, const TrainSettings& settings, const DatasetInfo& val,
                 Device device)
    : settings_(settings), val_(val) {
  const Checkpoint checkpoint = load_checkpoint(weights);
  check_labels(val, settings.engine.classes, checkpoint.progress.contract.class_names);
  engine_ = make_engine(settings.engine, device);
  engine_->restore(checkpoint.snapshot);
}

Json Scoring::run(Group& group, BatchSource& source) {
  const std::int64_t count = settings_.eval_count(val_);
  while (true) {
    try {
      const bool leads = group.reform([] { return true; }).leads();
      group.formed();
      std::optional<ProgressBar> bar;
      if (leads) bar.emplace("evaluating", count);
      const auto reduce = [&](Round& round) {
        if (stop_signals::first() != 0) throw Cancelled();
        group.sum(round.tally.values());
        for (const BadSample& bad : round.all_bad(group)) {
          if (leads) log::warning("{}", bad.description());
        }
        if (bar) bar->advance(static_cast<std::uint64_t>(round.tally.weight));
        return true;
      };
      const auto scores = evaluate(*engine_, group, source, settings_.stream.job(Split::val, val_),
                                   count, settings_.stream.micro, reduce);
      if (!scores) continue;
      return {{"samples", scores->count},
              {"top1", scores->top1()},
              {"top5", scores->top5()},
              {"loss", scores->loss()}};
    } catch (const GroupBroken&) {
      continue;
    }
  }
}

}  // namespace tarmill
