#include "trainer/run/run_writer.h"

#include <algorithm>
#include <utility>

#include "common/base/clock.h"
#include "trainer/run/stored_model.h"
#include "trainer/weights/weight_file.h"

namespace tarmill {

RunWriter::RunWriter(const Path& run, Claim claim, double timeout_seconds,
                     const std::stop_token& stop)
    : run_(run),
      lease_(run, claim, timeout_seconds, stop),
      shelf_(run),
      events_(run),
      views_(run),
      layers_(run),
      thread_([this](const std::stop_token& ending) { work(ending); }) {
  make_folders(shelf_.folder());
  remove_partial_files(shelf_.folder());
  remove_partial_files(run_, recipe_in(run_).filename().native());
}

DutyMarks RunWriter::duties_done(std::optional<std::int64_t> restart_at) const {
  DutyMarks done = events_.duties_done(restart_at);
  if (const auto present = shelf_.list(); !present.empty()) done.checkpoint = present.back();
  return done;
}

void RunWriter::set_aside(const Path& checkpoint) const {
  lease_.check();
  std::filesystem::rename(checkpoint, checkpoint.native() + ".damaged");
}

void RunWriter::write_recipe(std::string yaml) {
  queue({.kind = JobKind::other, .work = [this, yaml = std::move(yaml)] {
           AtomicFile file(recipe_in(run_));
           file.write(bytes_of(yaml));
           lease_.check();
           file.publish();
         }});
}

void RunWriter::record(Json event) {
  queue({.kind = event.at("event") == "report" ? JobKind::report : JobKind::other,
         .work = [this, event = std::move(event)] { append(event); }});
}

void RunWriter::log_layers(StepMoment moment, std::vector<LayerRatio> ratios) {
  queue({.kind = JobKind::report, .work = [this, moment, ratios = std::move(ratios)] {
           lease_.check();
           layers_.append(moment, ratios);
         }});
}

void RunWriter::save(Progress progress, Engine& engine, int keep) {
  await_checkpoints();
  const Stopwatch copying;
  auto state = engine.capture();
  queue({.kind = JobKind::checkpoint,
         .work = [this, progress = std::move(progress), state = std::move(state), keep,
                  held = copying.seconds()] {
           save_now({.progress = progress, .snapshot = state()}, keep, held);
         }});
}

void RunWriter::export_weights(Engine& engine, Path path) {
  await_checkpoints();
  queue({.kind = JobKind::checkpoint, .work = [state = engine.capture(), path = std::move(path)] {
           make_folders(std::filesystem::absolute(path).parent_path());
           write_weights(part_of(state(), kModelPrefix), path);
         }});
}

void RunWriter::await_checkpoints() {
  std::unique_lock lock(mutex_);
  changed_.wait(lock,
                [&] { return std::ranges::count(jobs_, JobKind::checkpoint, &Job::kind) == 0; });
}

bool RunWriter::is_settled() {
  const std::scoped_lock lock(mutex_);
  if (failure_) std::rethrow_exception(failure_);
  return std::ranges::all_of(jobs_, [](const Job& job) { return job.kind == JobKind::report; });
}

void RunWriter::drain() {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return jobs_.empty(); });
  if (failure_) std::rethrow_exception(failure_);
}

void RunWriter::queue(Job job) {
  const std::scoped_lock lock(mutex_);
  if (!failure_) jobs_.push_back(std::move(job));
  changed_.notify_all();
}

// Told to stop, it still does what is queued.
void RunWriter::work(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  while (changed_.wait(lock, stop, [&] { return !jobs_.empty(); })) {
    const auto job = std::move(jobs_.front().work);
    lock.unlock();
    try {
      job();
      lock.lock();
      jobs_.pop_front();
    } catch (...) {
      lock.lock();
      failure_ = std::current_exception();
      jobs_.clear();
    }
    changed_.notify_all();
  }
}

void RunWriter::append(const Json& event) {
  lease_.check();
  events_.append(event);
  if (event.at("event") != "report") events_.sync();
  views_.take(event);
}

void RunWriter::save_now(const Checkpoint& checkpoint, int keep, double held_seconds) {
  const std::int64_t samples = checkpoint.progress.agenda.samples;
  // An update can overflow one step before any loss shows it.
  if (!checkpoint.snapshot.is_finite()) throw_diverged(samples);
  AtomicFile file(shelf_.path(samples));
  write_checkpoint(checkpoint, file);
  file.sync();  // Before the check, which must be the last thing before the rename.
  lease_.check();
  file.publish();
  append(make_event(
      "checkpoint", samples,
      {{"path", CheckpointShelf::relative_path(samples)}, {"held_seconds", held_seconds}}));

  for (const std::int64_t old : surplus_checkpoints(shelf_.list(), keep, checkpoint.progress)) {
    lease_.check();
    std::filesystem::remove(shelf_.path(old));
  }
}

void throw_diverged(std::int64_t samples) {
  throw Diverged(
      "the run diverged at {} samples: the loss, a gradient or a weight is not finite. "
      "The checkpoints are from before that. Lower the rate in a new run, which --from "
      "can start from one of them.",
      samples);
}

}  // namespace tarmill
