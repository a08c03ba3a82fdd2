#include "trainer/loop/initial_state.h"

#include "common/base/json.h"
#include "common/base/log.h"
#include "common/base/text.h"
#include "common/recipe/recipe.h"
#include "trainer/mirror/reader.h"

namespace tarmill::trainer::loop {
namespace {

InitialState continue_from(checkpoint::Checkpoint checkpoint, config::ConfigDiff diff) {
  diff.changes.insert(diff.changes.end(), diff.remarks.begin(), diff.remarks.end());
  for (const auto& [key, from, to] : diff.changes) {
    log::warning("{} changes from {} to {}, at {} samples", key, from, to,
                 format_count(checkpoint.progress.task_schedule.samples));
  }
  checkpoint.progress.continue_under(std::move(diff.config));
  return {.progress = std::move(checkpoint.progress), .snapshot = std::move(checkpoint.snapshot)};
}

// `place` holds the run, and `elsewhere` says what to name for a new one.
config::ConfigDiff diff_for_resume(const checkpoint::Progress& progress,
                                   const config::RequestedConfig& requested,
                                   const std::optional<Path>& from, std::string_view place,
                                   std::string_view elsewhere) {
  // After a pre-emption the same command comes again, --from and all. The origin is kept as JSON,
  // which has replaced any bytes that are not UTF-8.
  if (from && to_text(progress.origin) != to_text(from->native())) {
    throw UsageError(
        "{}: holds a run that did not start from {}. --from starts a new run: name {}.", place,
        from->string(), elsewhere);
  }
  config::ConfigDiff diff = config::resolve_for_resume(progress.config, requested);
  config::require_allowed(diff.changes, requested.allowed_changes, place, elsewhere);
  return diff;
}

InitialState resume(const Path& run, checkpoint::Checkpoint checkpoint,
                    const config::RequestedConfig& requested, const std::optional<Path>& from) {
  config::ConfigDiff diff = diff_for_resume(checkpoint.progress, requested, from, run.native(),
                                            "another folder with run=FOLDER");
  InitialState initial = continue_from(std::move(checkpoint), std::move(diff));
  initial.resumed = true;
  return initial;
}

InitialState branch(const Path& from, const config::RequestedConfig& requested) {
  checkpoint::Checkpoint checkpoint = checkpoint::load_checkpoint(from);
  checkpoint::Progress& progress = checkpoint.progress;
  log::info("starting from {}, at {} samples", from.string(),
            format_count(progress.task_schedule.samples));
  // Forgets what refers to the other run's folder.
  progress.origin = from;
  progress.lineage = {};
  progress.forget_best_score();
  progress.task_schedule.evaluated = -1;
  progress.best_at.clear();
  progress.task_schedule.kept.clear();
  progress.task_schedule.open = {.checkpoint = progress.task_schedule.samples};
  config::ConfigDiff diff = config::resolve_for_resume(progress.config, requested);
  return continue_from(std::move(checkpoint), std::move(diff));
}

// A run that died before its first checkpoint has nothing to protect, but its `auto`s still hold.
InitialState begin(const Path& run, const config::RequestedConfig& requested) {
  config::ResolvedConfig fresh = config::resolve_for_new_run(requested);
  const Path saved = RunWriter::recipe_in(run);
  if (is_absent(saved)) return {.progress = {.config = std::move(fresh)}};
  try {
    config::ResolvedConfig earlier = fresh;
    earlier.recipe = text_of(File::for_reading(saved).read_all(recipe::kMaxRecipeBytes));
    if (config::ConfigDiff same = config::resolve_for_resume(earlier, requested);
        same.changes.empty()) {
      return {.progress = {.config = std::move(same.config)}, .resumed = true};
    }
  } catch (const UsageError& error) {
    log::info("its earlier recipe does not apply: {}", error.what());
  }
  log::info("{} has no checkpoint, so it starts anew with this recipe", run.string());
  return {.progress = {.config = std::move(fresh)}};
}

InitialState read_run(const Path& run, const RunWriter& writer,
                      const config::RequestedConfig& requested, const std::optional<Path>& from) {
  auto found = writer.checkpoints().newest();
  if (!found) return from ? branch(*from, requested) : begin(run, requested);
  if (is_absent(metrics::events_in(run))) {
    log::warning("{} is missing, so the run's curves will start here",
                 metrics::events_in(run).string());
  }
  InitialState initial = resume(run, std::move(found->checkpoint), requested, from);
  for (const Path& damaged : found->damaged) writer.set_aside(damaged);
  return initial;
}

std::optional<checkpoint::TaskSchedule> clocks_at_finish(const Path& run) {
  const std::int64_t finished_at = metrics::EventLog(run).tasks_done({}).finish;
  if (finished_at < 0) return std::nullopt;
  try {
    return checkpoint::read_checkpoint(checkpoint::CheckpointDirectory(run).path(finished_at))
        .progress.task_schedule;
  } catch (const Error&) {
    return std::nullopt;  // `open_run` will meet the same error, and report it.
  }
}

}  // namespace

InitialState open_run(const Path& run, const RunWriter& writer, mirror::Uploader* uploader,
                      const config::RequestedConfig& requested, const std::optional<Path>& from,
                      const std::stop_token& stop) {
  if (uploader != nullptr) {
    const auto vet = [&](const checkpoint::Progress& progress) {
      diff_for_resume(progress, requested, from, uploader->name(),
                      "another mirror with checkpoints.mirror");
    };
    uploader->restore(vet, stop);
  }
  InitialState initial = read_run(run, writer, requested, from);
  initial.progress.lineage.add_start(initial.progress.task_schedule.samples);
  if (uploader != nullptr) uploader->record_start(initial.progress.lineage, stop);
  return initial;
}

bool has_finished(const config::TrainConfig& config, std::int64_t epoch) {
  auto clocks = clocks_at_finish(config.run);
  if (!clocks) clocks = mirror::peek_at_clocks(config);
  if (!clocks) return false;
  clocks->review_length(config.intervals, epoch);
  return clocks->open.finish >= 0;
}

}  // namespace tarmill::trainer::loop
