#include "trainer/loop/run_writer.h"

#include <algorithm>
#include <utility>

#include "common/base/clock.h"
#include "common/base/text.h"
#include "common/storage/retry.h"
#include "trainer/weights/weight_file.h"

namespace tarmill::trainer::loop {

RunWriter::RunWriter(Options options, lease::Claim claim, const std::stop_token& stop)
    : options_(std::move(options)),
      lease_(options_.run, claim, options_.lease_seconds, stop),
      checkpoints_(options_.run),
      layers_(options_.run),
      events_(options_.run),
      sinks_(options_.run),
      thread_([this](const std::stop_token& stopping) { work(stopping); }) {
  make_folders(checkpoints_.folder());
  remove_partial_files(checkpoints_.folder());
  remove_partial_files(options_.run, recipe::kSavedRecipeName);
}

checkpoint::TaskMarks RunWriter::tasks_done(std::optional<std::int64_t> restart_at) const {
  checkpoint::TaskMarks done = events_.tasks_done(restart_at);
  if (const auto present = checkpoints_.list(); !present.empty()) done.checkpoint = present.back();
  return done;
}

void RunWriter::set_aside(const Path& checkpoint) const {
  lease_.check();
  rename_file(checkpoint, checkpoint.native() + ".damaged");
}

void RunWriter::change_folder(const std::function<void()>& change) {
  const std::scoped_lock lock(events_mutex_);
  lease_.check();
  std::error_code absent;
  const auto events_time = [&] {
    return last_write_time(metrics::events_in(options_.run), absent);
  };
  const auto before = events_time();
  change();
  if (events_time() != before) sinks_.refresh();
}

void RunWriter::write_recipe(std::string yaml) {
  queue({.kind = JobKind::other, .work = [this, yaml = std::move(yaml)] {
           persist([&] {
             AtomicFile file(recipe_in(options_.run));
             file.write(bytes_of(yaml));
             lease_.check();
             file.publish();
           });
         }});
}

void RunWriter::record(Json event) {
  queue({.kind = event.at("event") == "report" ? JobKind::report : JobKind::other,
         .work = [this, event = std::move(event)] { append(event); }});
}

void RunWriter::log_layers(optim::StepInfo step_info, std::vector<optim::LayerRatio> ratios) {
  queue({.kind = JobKind::report, .work = [this, step_info, ratios = std::move(ratios)] {
           persist([&] {
             lease_.check();
             layers_.append(step_info, ratios);
           });
         }});
}

void RunWriter::save(checkpoint::Progress progress, engine::Engine& engine, int keep) {
  await_copy();
  const Stopwatch copying;
  auto state = engine.capture();
  queue({.kind = JobKind::with_copy,
         .work = [this, progress = std::move(progress), state = std::move(state), keep,
                  held = copying.seconds()] {
           save_now({.progress = progress, .snapshot = state()}, keep, held);
         }});
}

void RunWriter::export_weights(engine::Engine& engine, Path path) {
  await_copy();
  queue({.kind = JobKind::with_copy,
         .work = [this, state = engine.capture(), path = std::move(path)] {
           const Path folder = std::filesystem::absolute(path).parent_path();
           persist([&] {
             make_folders(folder);
             remove_partial_files(folder, path.filename().native());
             weights::write_weights(state().under(weights::kModelPrefix), path);
           });
         }});
}

void RunWriter::record_finish(engine::Engine& engine, std::int64_t samples) {
  await_copy();
  queue({.kind = JobKind::with_copy, .work = [this, state = engine.capture(), samples] {
           append(metrics::make_event("finish", samples,
                                      {{"weights_hash", format_hash(state().weights_hash())}}));
         }});
}

void RunWriter::await_copy() {
  std::unique_lock lock(mutex_);
  changed_.wait(lock,
                [&] { return std::ranges::count(jobs_, JobKind::with_copy, &Job::kind) == 0; });
}

bool RunWriter::is_settled() {
  const std::scoped_lock lock(mutex_);
  if (failure_) std::rethrow_exception(failure_);
  return std::ranges::all_of(jobs_, [](const Job& job) { return job.kind == JobKind::report; });
}

void RunWriter::await_idle() {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return jobs_.empty(); });
}

void RunWriter::drain() {
  await_idle();
  const std::scoped_lock lock(mutex_);
  if (failure_) std::rethrow_exception(failure_);
}

void RunWriter::queue(Job job) {
  const std::scoped_lock lock(mutex_);
  if (!failure_) jobs_.push_back(std::move(job));
  changed_.notify_all();
}

// When told to stop, the thread still finishes what is queued.
void RunWriter::work(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  const Seconds between_looks(std::min(options_.lease_seconds / 4, 0.5));
  while (true) {
    if (!changed_.wait_for(lock, stop, between_looks, [&] { return !jobs_.empty(); })) {
      if (stop.stop_requested() || failure_) return;
      jobs_.push_back({.kind = JobKind::report, .work = [this] { note_wait(); }});
    }
    const auto job = std::move(jobs_.front().work);
    lock.unlock();
    try {
      if (!last_wait_.reason.empty()) note_wait();  // Frequent reports leave no idle moment.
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

// A stop does not end the retries, since the last checkpoint is the one that matters most.
void RunWriter::persist(const std::function<void()>& action) const {
  storage::retry_mount_errors(options_.patience_seconds, {}, action);
}

void RunWriter::append(const Json& event) {
  const std::scoped_lock lock(events_mutex_);
  persist([&] {
    lease_.check();
    events_.append(event);
    if (event.at("event") != "report") events_.sync();
  });
  sinks_.take(event);
}

void RunWriter::note_wait() {
  const distributed::WaitStatus now = options_.wait_status();
  // Until the run has been opened, an event would have no samples to give.
  if (now.reason == last_wait_.reason || now.samples < 0) return;
  const distributed::WaitStatus before = std::exchange(last_wait_, now);
  append(now.reason.empty() ? metrics::make_event("wait_end", before.samples, Json::object())
                            : metrics::make_event("wait", now.samples, {{"reason", now.reason}}));
}

void RunWriter::save_now(const checkpoint::Checkpoint& checkpoint, int keep, double held_seconds) {
  const std::int64_t samples = checkpoint.progress.task_schedule.samples;
  // An update can overflow one step before any loss shows it.
  if (!checkpoint.snapshot.is_finite()) throw_diverged(samples);
  persist([&] {
    AtomicFile file(checkpoints_.path(samples));
    checkpoint::write_checkpoint(checkpoint, file);
    file.sync();  // The lease check must be the last thing before the rename.
    lease_.check();
    file.publish();
  });
  append(metrics::make_event("checkpoint", samples,
                             {{"path", checkpoint::CheckpointDirectory::relative_path(samples)},
                              {"held_seconds", held_seconds}}));

  persist([&] {
    for (const std::int64_t old :
         checkpoint::surplus_checkpoints(checkpoints_.list(), keep, checkpoint.progress)) {
      lease_.check();
      remove_file(checkpoints_.path(old));
    }
  });
}

void throw_diverged(std::int64_t samples) {
  throw Diverged(
      "the run diverged at {} samples: the loss, a gradient or a weight is not finite. "
      "The checkpoints are from before that. Lower the learning rate in a new run, which --from "
      "can start from one of them.",
      samples);
}

}  // namespace tarmill::trainer::loop
