#include "trainer/run/leadership.h"

#include <cmath>

#include "common/base/log.h"
#include "common/base/text.h"
#include "trainer/run/opening.h"

namespace tarmill {
namespace {

void warn_of_oddities(const Replica& replica) {
  const TrainSettings& settings = replica.settings();
  if (settings.schedule.never_peaks(replica.train_set().samples)) {
    log::warning("schedule.warmup reaches to the horizon, so the rate only ever climbs");
  }
  if (settings.engine.frozen_backbone && settings.engine.model.choice.native != nullptr &&
      !settings.first_weights && replica.samples() == 0) {
    log::warning("model.freeze keeps the backbone random, as no model.weights are given");
  }
  if (const std::string& oddity = settings.engine.objective.warning; !oddity.empty()) {
    log::warning("{}", oddity);
  }
}

}  // namespace

bool Leadership::assume(const Generation& generation, Stamp furthest, const std::stop_token& stop) {
  const TrainSettings& settings = replica_.settings();
  const Claim claim{.group = generation.group, .generation = generation.number};
  const bool in_memory = furthest.samples >= 0;
  if (writer_ && in_memory) {
    writer_->renew(claim);
    return false;
  }
  resign();
  auto writer = std::make_unique<RunWriter>(settings.run, claim, settings.patience.timeout, stop);

  // A rank that slept through the death of all the others holds an old state.
  const bool from_disk = !in_memory || writer->duties_done({}).checkpoint > furthest.samples;
  if (from_disk) {
    Opening opening = open_run(settings.run, *writer, replica_.proposal(), from_);
    replica_.adopt(std::move(opening.progress), opening.snapshot, generation.number);
    if (!in_memory) unannounced_ = opening.resumed ? Start::resumed : Start::fresh;
  }
  done_ = writer->duties_done(in_memory ? std::nullopt : std::optional(replica_.samples()));
  writer_ = std::move(writer);
  return from_disk;
}

void Leadership::announce(const Generation& generation, const Json& ranks) {
  const Start start = std::exchange(unannounced_, Start::none);
  if (!writer_) return;
  if (start != Start::none) {
    const bool resumed = start == Start::resumed;
    log::info("{} {} at {} samples", resumed ? "resuming" : "starting",
              replica_.settings().run.string(), format_count(replica_.samples()));
    warn_of_oddities(replica_);
    writer_->write_recipe(replica_.progress().contract.recipe);
    record("start", {{"resumed", resumed}, {"version", TARMILL_VERSION}});
  }
  record("members",
         {{"generation", generation.number}, {"reason", generation.reason}, {"ranks", ranks}});
}

void Leadership::salvage(const Generation& last) {
  const TrainSettings& settings = replica_.settings();
  // A checkpoint of nothing would only freeze a recipe that may be what failed.
  if (replica_.samples() == 0 || unannounced_ != Start::none ||
      !is_folder(Lease::folder_in(settings.run)))
    return;
  try {
    if (!writer_) {
      // Of several survivors, the first to claim the folder is the one that saves.
      std::stop_source no_watching;
      no_watching.request_stop();
      writer_ = std::make_unique<RunWriter>(
          settings.run, Claim{.group = last.group, .generation = last.number, .salvage = true},
          settings.patience.timeout, no_watching.get_token());
      done_ = writer_->duties_done({});
    }
    if (done_.checkpoint < replica_.samples()) save();
    drain();
  } catch (const Cancelled&) {
    return;
  } catch (const LeaseLost&) {
    return;
  } catch (const Error& error) {
    log::warning("no last checkpoint was saved: {}", error.what());
  }
}

void Leadership::record(std::string_view kind, const Json& fields) {
  if (writer_) writer_->record(make_event(kind, replica_.samples(), fields));
}

void Leadership::save() {
  if (writer_)
    writer_->save(replica_.progress(), replica_.engine(), replica_.settings().checkpoints_kept);
  done_.checkpoint = replica_.samples();
}

void Leadership::export_weights(double top1) {
  if (!writer_ || save_prefix_.empty()) return;
  writer_->export_weights(replica_.engine(),
                          fmt::format("{}-{:06}-{:06}.pth", save_prefix_, replica_.samples() / 1000,
                                      std::min(std::llround((1 - top1) * 1e6), 999'999LL)));
}

void Leadership::log_layers(const StepMoment& moment) {
  if (!writer_) return;
  auto ratios = replica_.engine().layer_ratios();
  if (!ratios.empty()) writer_->log_layers(moment, std::move(ratios));
}

void Leadership::drain() {
  if (writer_) writer_->drain();
}

}  // namespace tarmill
