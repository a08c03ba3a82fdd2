#include "trainer/loop/step_loop.h"

#include <cmath>
#include <utility>

#include "common/base/log.h"
#include "common/base/stop_signals.h"
#include "common/base/text.h"
#include "trainer/loop/event_fields.h"
#include "trainer/loop/memory_advice.h"

namespace tarmill::trainer::loop {
namespace {

engine::StepShape shape_for(const batch::StreamConfig& stream,
                            const distributed::RankInfo& rank_info) {
  const int samples = stream.step_size(rank_info.world_size());
  const int micro_batches = samples / stream.micro;
  return {
      .samples = samples, .micro_batches = micro_batches, .own = rank_info.share(micro_batches)};
}

void warn_if_uneven(int micro_batches, int ranks) {
  if (micro_batches % ranks == 0) return;
  const int turns = micro_batches / ranks + 1;
  log::warning(
      "{} ranks do not divide the step's {} micro-batch{}{}: the efficiency is {:.0f}%. "
      "batch.global=follow would use every rank.",
      ranks, micro_batches, micro_batches == 1 ? "" : "es",
      ranks > micro_batches ? fmt::format(", so {} stand by as hot spares", ranks - micro_batches)
                            : "",
      100.0 * micro_batches / (turns * ranks));
}

double seconds_in(std::int64_t microseconds) { return static_cast<double>(microseconds) * 1e-6; }

}  // namespace

StepLoop::StepLoop(Parts parts)
    : group_(parts.group),
      replica_(parts.replica),
      leadership_(parts.leadership),
      sources_(parts.sources),
      on_commit_(std::move(parts.on_commit)),
      config_(replica_.config()),
      progress_(replica_.progress()),
      task_schedule_(progress_.task_schedule),
      epoch_(replica_.train_set().samples),
      shape_(shape_for(config_.stream, group_.rank_info())) {}

StepLoop::Exit StepLoop::run() {
  const distributed::RankInfo& rank_info = group_.rank_info();
  if (rank_info.is_leader()) warn_if_uneven(shape_.micro_batches, rank_info.world_size());
  const int micro = config_.stream.micro;
  sources_.train->set_plan(
      config_.stream.job(shards::Split::train, replica_.train_set()),
      {.first = task_schedule_.samples +
                std::int64_t{rank_info.share_start(shape_.micro_batches)} * micro,
       .micro = micro,
       .per_step = task_schedule_.open.finish >= 0 ? 0 : shape_.own,
       .stride = shape_.samples});
  try {
    while (true) {
      run_due_tasks();
      if (is_stopping() || leadership_.is_finished()) return close();
      if (reform_) return Exit::reform;
      step();
    }
  } catch (const std::exception& error) {
    if (!tensor::is_out_of_memory(error)) throw;
    throw Error(ExitStatus::failed,
                advice_on_memory(micro, shape_.samples, config_.engine.global_batch_norm));
  }
}

void StepLoop::step() {
  engine::Engine& engine = replica_.engine();
  auto [contribution, upload] = std::exchange(prefetched_, {});
  const AwakeStopwatch stepping;
  engine.begin(shape_, group_);
  for (int i = 0; i < shape_.own; ++i) {
    if (!upload) upload = fetch(contribution);
    if (!upload) break;
    engine.accumulate(*std::exchange(upload, nullptr));
  }
  raise_flags(contribution.stats);
  engine.start_reduction(contribution.stats);
  // While a GPU is still at work on this step, the next step's first batch can travel to it.
  if (sources_.train->has_next()) prefetched_.upload = fetch(prefetched_.contribution);
  step_times_.all_reduce_wait += engine.await_reduction(contribution.stats);
  apply_flags(contribution.stats, shards::Split::train);
  record_bad_samples(contribution, shards::Split::train);

  // If any rank gave up its share, the gradients are incomplete and the step is taken again.
  if (contribution.stats.unfinished == 0) commit(contribution.stats);
  step_times_.stepping += stepping.seconds();
  progress_.meter.seconds += stepping.seconds();
}

std::shared_ptr<const engine::Upload> StepLoop::fetch(Contribution& contribution) {
  const AwakeStopwatch waiting;
  const auto batch = contribution.fetch(*sources_.train, group_, config_.engine.model.classes);
  step_times_.data_wait += waiting.seconds();
  return batch ? replica_.engine().upload(*batch) : nullptr;
}

void StepLoop::commit(const engine::StepStats& stats) {
  if (stats.non_finite > 0) throw_diverged(task_schedule_.samples);
  const optim::StepInfo step_info{
      .samples = task_schedule_.samples, .epoch = epoch_, .batch = shape_.samples};
  progress_.learning_rate = config_.lr_schedule.learning_rate(step_info);
  replica_.engine().commit({.learning_rate = progress_.learning_rate, .step_info = step_info});
  task_schedule_.advance(shape_.samples, config_.intervals, epoch_);
  progress_.meter.scores.add(stats);
  progress_.meter.samples += shape_.samples;
  progress_.since_evaluation.add(stats);
  if (checkpoint::has_passed(config_.intervals.layers, task_schedule_.samples, shape_.samples,
                             epoch_)) {
    leadership_.log_layers(step_info);
  }
  group_.set_samples(task_schedule_.samples);
  on_commit_(task_schedule_.samples);
}

void StepLoop::raise_flags(engine::StepStats& stats) {
  const int signal = stop_signals::first();
  stats.halting = signal == SIGUSR1 ? 1 : 0;
  stats.leaving = signal != 0 ? 1 : 0;
  if (!group_.rank_info().is_leader()) return;

  stats.elapsed_us = std::llround(since_all_reduce_.seconds() * 1e6);
  since_all_reduce_.restart();
  stats.reform = group_.has_newcomers() ? 1 : 0;
  const checkpoint::TaskMarks& done = leadership_.done();
  const bool performed = task_schedule_.open.eval <= done.eval &&
                         task_schedule_.open.checkpoint <= done.checkpoint &&
                         task_schedule_.open.finish <= done.finish;
  stats.settled = leadership_.is_settled() && performed ? 1 : 0;
}

// `stats` have been all-reduced, so every rank does the same here.
void StepLoop::apply_flags(const engine::StepStats& stats, shards::Split split) {
  task_schedule_.seconds += seconds_in(stats.elapsed_us);
  if (stats.settled > 0) task_schedule_.open = {.finish = task_schedule_.open.finish};
  leaving_ = leaving_ || stats.leaving > 0;
  halting_ = halting_ || stats.halting > 0;
  reform_ = reform_ || stats.unfinished > 0;
  // An evaluation would have to start again, so a newcomer waits for its end.
  reform_ = reform_ || (stats.reform > 0 && split == shards::Split::train);
}

void StepLoop::record_bad_samples(const Contribution& contribution, shards::Split split) {
  checkpoint::BadSamples& met = progress_.bad[split];
  for (const batch::BadSample& bad : contribution.all_bad(group_)) {
    if (!met.add(bad.sample)) continue;
    leadership_.record("bad_sample",
                       {{"shard", bad.shard}, {"key", bad.key}, {"reason", bad.reason}});
  }
  const auto& dataset = replica_.requested().datasets[split];
  if (contribution.stats.bad_samples > 0 && dataset &&
      static_cast<double>(met.count()) > config_.max_bad * static_cast<double>(dataset->samples)) {
    throw TooManyBad(
        "{} of the {} samples of data.{} have bad images, which is more than "
        "data.max_bad allows ({}). They are named in events.jsonl. Mend them, or raise "
        "the limit and add --allow-change data.max_bad.",
        met.count(), format_count(dataset->samples), name_of(split), config_.max_bad);
  }
}

void StepLoop::run_due_tasks() {
  checkpoint::TaskMarks& open = task_schedule_.open;
  const checkpoint::TaskMarks& done = leadership_.done();
  if (open.report >= 0) report();
  if (config_.engine.objective.validates_teachers && !progress_.teachers_validated &&
      !is_stopping()) {
    validate_teachers();
  }
  // A pre-empted machine has only seconds, so a due evaluation is left to the next generation.
  if (is_evaluation_due() && !is_stopping()) evaluate();
  if (open.report >= 0) report();  // The evaluation may have ended the run.
  if (is_stopping()) open.checkpoint = task_schedule_.samples;
  if (open.checkpoint > done.checkpoint) await_writer([&] { leadership_.save(); });
  if (open.finish > done.finish && open.eval <= done.eval) {
    await_writer([&] { leadership_.finish(); });
  }
}

// A wait for the disk has no time limit, so the device's copy is awaited first, under the limit.
void StepLoop::await_writer(const std::function<void()>& wait) {
  replica_.engine().await_capture();
  group_.without_stall_check(wait);
}

void StepLoop::report() {
  if (progress_.meter.samples > 0 && task_schedule_.open.report > leadership_.done().report) {
    step_times_.has_work = shape_.own > 0;
    const Json times = gather_step_times(group_, step_times_);
    Json fields = report_fields(progress_.meter, replica_);
    fields.update(times);
    leadership_.record("report", fields);
    leadership_.done().report = task_schedule_.samples;
  }
  task_schedule_.open.report = -1;
  progress_.meter = {};
  step_times_ = {};
}

std::optional<Evaluation> StepLoop::score(engine::EvalTarget target,
                                          const shards::DatasetInfo& val) {
  const auto reduce = [&](Contribution& contribution) {
    raise_flags(contribution.stats);
    group_.all_reduce(contribution.stats.values());
    apply_flags(contribution.stats, shards::Split::val);
    record_bad_samples(contribution, shards::Split::val);
    return !is_stopping();
  };
  return loop::evaluate(replica_.engine().classifier(target), group_, *sources_.val, config_, val,
                        {.reduce = reduce});
}

void StepLoop::validate_teachers() {
  if (const auto& val = replica_.requested().datasets.val) {
    const auto evaluation = score(engine::EvalTarget::teachers, *val);
    if (!evaluation) return;
    leadership_.record("teacher", fields_of(*evaluation));
  }
  progress_.teachers_validated = true;
}

// The log may have an evaluation that a resumed state has not counted. Patience must count them
// all.
bool StepLoop::is_evaluation_due() const {
  const std::int64_t due_at = task_schedule_.open.eval;
  return due_at > leadership_.done().eval ||
         (config_.intervals.patience && due_at > task_schedule_.evaluated);
}

void StepLoop::conclude_evaluation(const Evaluation& evaluation,
                                   const std::optional<Evaluation>& ema) {
  const bool is_best =
      progress_.note_evaluation(config_.best_by, evaluation.merit(config_.best_by));
  if (task_schedule_.samples > leadership_.done().eval) {
    // The weights go first: a new leader takes the event to mean that all of this is done.
    await_writer([&] { leadership_.export_weights(evaluation.scores.top1()); });
    Json fields = eval_fields(evaluation, ema, replica_);
    fields.update({{"best", is_best}, {"since_best", task_schedule_.evaluations_since_best}});
    leadership_.record("eval", fields);
  }
  progress_.since_evaluation = {};
  if (is_best && config_.intervals.checkpoint.unit != recipe::Quantity::Unit::endless)
    task_schedule_.open.checkpoint = task_schedule_.samples;
  if (!task_schedule_.is_out_of_patience(config_.intervals)) return;
  if (group_.rank_info().is_leader()) {
    log::info("stopping, as {} in a row brought no new best (stop.patience)",
              count_of(task_schedule_.evaluations_since_best, "evaluation"));
  }
  task_schedule_.review_length(config_.intervals, epoch_);
}

void StepLoop::evaluate() {
  if (const auto& val = replica_.requested().datasets.val) {
    const auto evaluation = score(engine::EvalTarget::model, *val);
    if (!evaluation) return;
    const bool has_ema = config_.engine.ema_decay.has_value();
    const auto ema = has_ema ? score(engine::EvalTarget::ema, *val) : std::nullopt;
    if (has_ema && !ema) return;
    conclude_evaluation(*evaluation, ema);
  }
  leadership_.done().eval = task_schedule_.samples;
  // The timer restarts now, or an evaluation that outlasts its period would follow every step.
  task_schedule_.eval_timer = task_schedule_.seconds;
}

// No rank leaves until the leader's output is on disk, and all have heard that it is.
StepLoop::Exit StepLoop::close() {
  await_writer([&] { leadership_.drain(); });
  engine::StepStats stats;
  // The mirror is awaited only if no step follows.
  if (leadership_.is_finished() || halting_) {
    await_writer([&] { stats.unfinished = leadership_.await_mirror(is_stopping()) ? 0 : 1; });
  }
  raise_flags(stats);
  const bool this_rank_leaves = stats.leaving > 0;
  group_.all_reduce(stats.values());
  apply_flags(stats, shards::Split::train);
  if (leadership_.is_finished()) return stats.unfinished == 0 ? Exit::finished : Exit::halted;
  if (halting_) return Exit::halted;
  return this_rank_leaves ? Exit::left : Exit::reform;
}

}  // namespace tarmill::trainer::loop
