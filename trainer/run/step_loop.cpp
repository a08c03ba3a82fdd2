#include "trainer/run/step_loop.h"

#include <cmath>
#include <utility>

#include "common/base/log.h"
#include "common/base/stop_signals.h"
#include "common/base/text.h"

namespace tarmill {
namespace {

StepShape shape_for(const StreamSettings& stream, const Seat& seat) {
  const int samples = stream.step_size(seat.size());
  const int micro_batches = samples / stream.micro;
  return {.samples = samples, .micro_batches = micro_batches, .own = seat.share(micro_batches)};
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
      settings_(replica_.settings()),
      progress_(replica_.progress()),
      agenda_(progress_.agenda),
      epoch_(replica_.train_set().samples),
      shape_(shape_for(settings_.stream, group_.seat())) {}

StepLoop::Exit StepLoop::run() {
  const Seat& seat = group_.seat();
  if (seat.leads()) warn_if_uneven(shape_.micro_batches, seat.size());
  const int micro = settings_.stream.micro;
  sources_.train->want(
      settings_.stream.job(Split::train, replica_.train_set()),
      {.first = agenda_.samples + std::int64_t{seat.share_start(shape_.micro_batches)} * micro,
       .micro = micro,
       .per_step = agenda_.open.finish >= 0 ? 0 : shape_.own,
       .stride = shape_.samples});
  while (true) {
    perform_duties();
    if (leaving_ || halting_ || leadership_.is_finished()) return close();
    if (reform_) return Exit::reform;
    step();
  }
}

void StepLoop::step() {
  Engine& engine = replica_.engine();
  Round round;
  const Stopwatch stepping;
  engine.begin(shape_, group_);
  for (int i = 0; i < shape_.own; ++i) {
    const auto batch = round.fetch(*sources_.train, group_);
    if (!batch) break;
    engine.accumulate(*batch);
  }
  raise_flags(round.tally);
  engine.reduce(round.tally);
  heed(round, Split::train);

  const Tally& tally = round.tally;
  if (tally.unfinished > 0) return;
  if (tally.non_finite > 0) throw_diverged(agenda_.samples);
  Meter& meter = progress_.meter;
  meter.rate = settings_.schedule.rate(agenda_.samples, epoch_, shape_.samples);
  engine.commit(meter.rate);
  agenda_.advance(shape_.samples, settings_.timetable, epoch_);
  meter.scores.add(tally);
  meter.samples += shape_.samples;
  meter.seconds += stepping.seconds();
  meter.waited += seconds_in(tally.waited_us) / group_.seat().size();
  group_.set_samples(agenda_.samples);
  on_commit_(agenda_.samples);
}

void StepLoop::raise_flags(Tally& tally) {
  const int signal = stop_signals::first();
  tally.halting = signal == SIGUSR1 ? 1 : 0;
  tally.leaving = signal != 0 ? 1 : 0;
  if (!group_.seat().leads()) return;

  tally.elapsed_us = std::llround(since_reduction_.seconds() * 1e6);
  since_reduction_.restart();
  tally.reform = group_.has_newcomers() ? 1 : 0;
  const DutyMarks& done = leadership_.done();
  const bool performed = agenda_.open.eval <= done.eval &&
                         agenda_.open.checkpoint <= done.checkpoint &&
                         agenda_.open.finish <= done.finish;
  tally.settled = leadership_.is_settled() && performed ? 1 : 0;
}

// Acts on a reduced tally, alike on every rank.
void StepLoop::heed(const Round& round, Split split) {
  const Tally& tally = round.tally;
  agenda_.seconds += seconds_in(tally.elapsed_us);
  if (tally.settled > 0) agenda_.open = {.finish = agenda_.open.finish};
  leaving_ = leaving_ || tally.leaving > 0;
  halting_ = halting_ || tally.halting > 0;
  reform_ = reform_ || tally.unfinished > 0;
  // An evaluation would have to start again, so a newcomer waits for its end.
  reform_ = reform_ || (tally.reform > 0 && split == Split::train);

  auto& named = progress_.bad(split);
  for (const BadSample& bad : round.all_bad(group_)) {
    if (!named.insert(bad.sample).second) continue;
    leadership_.record("bad_sample",
                       {{"shard", bad.shard}, {"key", bad.key}, {"reason", bad.reason}});
  }
  const auto& dataset = replica_.proposal().datasets[split];
  if (tally.bad_samples > 0 && dataset &&
      static_cast<double>(named.size()) >
          settings_.max_bad * static_cast<double>(dataset->samples)) {
    throw TooManyBad(
        "{} of the {} samples of data.{} have bad pictures, which is more than "
        "data.max_bad allows ({}). They are named in events.jsonl. Mend them, or raise "
        "the limit and add --allow-change data.max_bad.",
        named.size(), format_count(dataset->samples), name_of(split), settings_.max_bad);
  }
}

void StepLoop::perform_duties() {
  DutyMarks& open = agenda_.open;
  DutyMarks& done = leadership_.done();
  if (open.report >= 0) report();
  // A pre-empted machine has seconds. The evaluation stays open, for whoever goes on.
  if (open.eval > done.eval && !leaving_ && !halting_) evaluate();
  if (leaving_ || halting_) open.checkpoint = agenda_.samples;
  if (open.checkpoint > done.checkpoint) group_.excused([&] { leadership_.save(); });
  if (open.finish > done.finish && open.eval <= done.eval) {
    if (group_.seat().leads()) {
      leadership_.record(
          "finish", {{"weights_hash", format_hash(replica_.engine().snapshot().weights_hash())}});
    }
    done.finish = agenda_.samples;
  }
}

void StepLoop::report() {
  const std::int64_t due_at = std::exchange(agenda_.open.report, -1);
  const Meter meter = std::exchange(progress_.meter, {});
  if (meter.samples == 0 || due_at <= leadership_.done().report) return;
  leadership_.done().report = agenda_.samples;

  const double seconds = std::max(meter.seconds, 1e-6);
  const double speed = static_cast<double>(meter.samples) / seconds;
  const Quantity& length = settings_.timetable.length;
  Json left;
  if (length.is_amount()) {
    left = std::max(0.0, static_cast<double>(length.samples(epoch_) - agenda_.samples) / speed);
  } else if (length.unit == Quantity::Unit::seconds) {
    left = std::max(0.0, length.value - agenda_.seconds);
  }
  leadership_.record("report", {{"loss", meter.scores.loss()},
                                {"top1", meter.scores.top1()},
                                {"lr", meter.rate},
                                {"samples_per_second", speed},
                                {"data_wait", std::min(1.0, meter.waited / seconds)},
                                {"seconds_left", left}});
}

void StepLoop::evaluate() {
  if (const auto& val = replica_.proposal().datasets.val) {
    const auto reduce = [&](Round& round) {
      raise_flags(round.tally);
      group_.sum(round.tally.values());
      heed(round, Split::val);
      return !leaving_ && !halting_;
    };
    const auto scores = tarmill::evaluate(
        replica_.engine(), group_, *sources_.val, settings_.stream.job(Split::val, *val),
        settings_.eval_count(*val), settings_.stream.micro, reduce);
    if (!scores) return;
    leadership_.record("eval", {{"count", scores->count},
                                {"top1", scores->top1()},
                                {"top5", scores->top5()},
                                {"loss", scores->loss()}});
    const bool saves = settings_.timetable.checkpoint.unit != Quantity::Unit::endless;
    if (scores->finite && progress_.note_evaluation(scores->top1()) && saves) {
      agenda_.open.checkpoint = agenda_.samples;
    }
  }
  leadership_.done().eval = agenda_.samples;
  agenda_.eval_timer = agenda_.seconds;  // Or one that outlasts its period would follow every step.
}

// Nobody goes before the leader's output is on disk, and all have heard that it is.
StepLoop::Exit StepLoop::close() {
  group_.excused([&] { leadership_.drain(); });
  Round round;
  raise_flags(round.tally);
  const bool this_rank_leaves = round.tally.leaving > 0;
  group_.sum(round.tally.values());
  heed(round, Split::train);
  if (leadership_.is_finished()) return Exit::finished;
  if (halting_) return Exit::halted;
  return this_rank_leaves ? Exit::left : Exit::reform;
}

}  // namespace tarmill
