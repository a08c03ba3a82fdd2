#include "trainer/loop/leadership.h"

#include <cmath>
#include <ranges>

#include "common/base/log.h"
#include "common/base/stop_signals.h"
#include "common/base/text.h"
#include "common/selection/description.h"
#include "common/storage/retry.h"
#include "trainer/loop/folder_check.h"
#include "trainer/loop/initial_state.h"

namespace tarmill::trainer::loop {
namespace {

Json only_in(const Leadership::Members& members, const Leadership::Members& other) {
  Json ranks = Json::array();
  for (const auto& [id, rank] : members) {
    if (std::ranges::count(other | std::views::keys, id) == 0) ranks.push_back(rank);
  }
  return ranks;
}

void announce_sources(const Replica& replica) {
  const recipe::Quantity& length = replica.config().intervals.length;
  const shards::DatasetInfo& train = replica.train_set();
  selection::announce_passes(
      train, length.is_amount() ? std::optional(length.samples(train.samples)) : std::nullopt);
}

void warn_of_doubtful_config(const Replica& replica, int ranks) {
  const config::TrainConfig& config = replica.config();
  const optim::StepInfo now{.samples = replica.samples(),
                            .epoch = replica.train_set().samples,
                            .batch = config.stream.step_size(ranks)};
  if (const auto warning = config.lr_schedule.zero_lr_warning(now, config.intervals.length)) {
    log::warning("{}", *warning);
  }
  if (config.lr_schedule.never_peaks(replica.train_set().samples)) {
    log::warning("schedule.warmup reaches to the horizon, so the learning rate only ever climbs");
  }
  if (config.engine.frozen_backbone && config.engine.model.choice.native != nullptr &&
      !config.first_weights && replica.samples() == 0) {
    log::warning("model.freeze keeps the backbone random, as no model.weights are given");
  }
  if (config.engine.precision == tensor::Precision::bf16 &&
      precision_on(replica.requested().device, tensor::Precision::fast) !=
          tensor::Precision::bf16) {
    log::warning(
        "this device only emulates bf16, which is slow. Set precision=fp32, with --allow-change "
        "precision if the run has a checkpoint.");
  }
  if (const std::string& warning = config.engine.objective.warning; !warning.empty()) {
    log::warning("{}", warning);
  }
}

}  // namespace

RunWriter::Options Leadership::writer_options() const {
  const config::TrainConfig& config = replica_.config();
  return {.run = config.run,
          .lease_seconds = config.timeouts.timeout,
          .patience_seconds = config.storage_patience};
}

bool Leadership::take_run_folder(distributed::Group& group, distributed::StateVersion furthest) {
  return storage::retry_mount_errors(replica_.config().storage_patience, group.interrupted(),
                                     [&] { return try_to_take_run_folder(group, furthest); });
}

bool Leadership::try_to_take_run_folder(distributed::Group& group,
                                        distributed::StateVersion furthest) {
  const distributed::Generation& generation = group.rank_info().generation;
  const lease::Claim claim{.group = generation.group, .generation = generation.number};
  const bool in_memory = furthest.samples >= 0;
  if (writer_ && in_memory) {
    writer_->renew(claim);
    return false;
  }
  resign();
  RunWriter::Options options = writer_options();
  options.wait_status = [&group] { return group.wait_status(); };
  check_run_folder(options.run);
  auto writer = std::make_unique<RunWriter>(options, claim, group.interrupted());

  // A rank that slept through the death of all the others holds an old state.
  const bool from_disk = !in_memory || writer->tasks_done({}).checkpoint > furthest.samples;
  // A group that has a state must not wait for the mirror, and takes it in the background.
  auto uploader = in_memory ? nullptr : uploader_for(*writer, claim);
  if (from_disk) {
    InitialState initial = open_run(options.run, *writer, uploader.get(), replica_.requested(),
                                    from_, group.interrupted());
    replica_.adopt(std::move(initial.progress), initial.snapshot, generation.number);
    if (!in_memory) unannounced_ = initial.resumed ? Start::resumed : Start::fresh;
  }
  done_ = writer->tasks_done(in_memory ? std::nullopt : std::optional(replica_.samples()));
  writer_ = std::move(writer);
  uploader_ = std::move(uploader);
  return from_disk;
}

bool Leadership::can_lead() const {
  return replica_.config().mirror || is_folder(lease::Lease::folder_in(replica_.config().run));
}

std::unique_ptr<mirror::Uploader> Leadership::uploader_for(RunWriter& writer,
                                                           lease::Claim claim) const {
  const config::TrainConfig& config = replica_.config();
  if (!config.mirror) return nullptr;
  return std::make_unique<mirror::Uploader>(
      *config.mirror, config.run, claim, config.timeouts.timeout,
      [&writer](const std::function<void()>& change) { writer.change_folder(change); });
}

void Leadership::start_mirroring(const distributed::Generation& generation) {
  if (!writer_ || !replica_.config().mirror) return;
  // Taking the mirror cuts off whatever the last leader was still uploading.
  const bool takes_over = !uploader_;
  follow_with_mirror({.group = generation.group, .generation = generation.number});
  if (takes_over && replica_.samples() > std::max<std::int64_t>(done_.checkpoint, 0))
    writer_->save(replica_.progress(), replica_.engine(), replica_.config().checkpoints_kept);
}

void Leadership::follow_with_mirror(lease::Claim claim) {
  if (!uploader_) {
    uploader_ = uploader_for(*writer_, claim);
    writer_->write_recipe(replica_.progress().config.recipe);
  }
  uploader_->follow(
      claim, {.lineage = replica_.progress().lineage, .keep = replica_.config().checkpoints_kept});
}

bool Leadership::await_mirror(bool is_stopping) {
  if (!uploader_) return true;
  if (is_stopping) uploader_->start_grace();
  return uploader_->flush(stop_signals::token());
}

void Leadership::resign() {
  uploader_.reset();
  writer_.reset();
}

void Leadership::retire() {
  if (uploader_) {
    writer_->await_idle();
    uploader_->close();
  }
  resign();
}

void Leadership::announce(const distributed::Generation& generation, const Json& ranks,
                          const std::string& cause) {
  const Start start = std::exchange(unannounced_, Start::none);
  const Members before = std::exchange(members_, {});
  for (const distributed::RankId id : generation.members)
    members_.emplace_back(id, ranks.at(members_.size()));
  if (!writer_) return;
  if (start != Start::none) {
    const bool resumed = start == Start::resumed;
    log::info("{} {} at {} samples", resumed ? "resuming" : "starting",
              replica_.config().run.string(), format_count(replica_.samples()));
    announce_sources(replica_);
    warn_of_doubtful_config(replica_, static_cast<int>(ranks.size()));
    writer_->write_recipe(replica_.progress().config.recipe);
    record("start", {{"resumed", resumed}, {"version", TARMILL_VERSION}});
  }
  record("members", {{"generation", generation.number},
                     {"reason", generation.reason},
                     {"ranks", ranks},
                     {"lost", only_in(before, members_)},
                     {"joined", only_in(members_, before)},
                     {"cause", cause.empty() ? Json() : Json(cause)}});
}

void Leadership::save_emergency_checkpoint(const distributed::Generation& last) {
  // A checkpoint before the first step would only freeze a recipe that may be what failed.
  if (replica_.samples() == 0 || unannounced_ != Start::none) return;
  const RunWriter::Options options = writer_options();
  try {
    storage::retry_mount_errors(options.patience_seconds, {}, [&] {
      const bool has_mirror = replica_.config().mirror.has_value();
      if (writer_ || (!has_mirror && is_absent(lease::Lease::folder_in(options.run)))) return;
      // The first survivor to claim the folder is the one that saves.
      const lease::Claim claim{.group = last.group, .generation = last.number, .emergency = true};
      auto writer = std::make_unique<RunWriter>(options, claim, lease::Lease::without_watching());
      done_ = writer->tasks_done({});
      writer_ = std::move(writer);
      if (has_mirror) follow_with_mirror(claim);
    });
    if (done_.checkpoint < replica_.samples()) save();
    drain();
  } catch (const Cancelled&) {
    return;
  } catch (const lease::LeaseLost&) {
    return;
  } catch (const Error& error) {
    log::warning("no last checkpoint was saved: {}", error.what());
  }
}

void Leadership::record(std::string_view kind, const Json& fields) {
  if (writer_) writer_->record(metrics::make_event(kind, replica_.samples(), fields));
}

void Leadership::save() {
  if (writer_)
    writer_->save(replica_.progress(), replica_.engine(), replica_.config().checkpoints_kept);
  done_.checkpoint = replica_.samples();
}

void Leadership::export_weights(double top1) {
  if (!writer_ || save_prefix_.empty()) return;
  writer_->export_weights(replica_.engine(),
                          fmt::format("{}-{:06}-{:06}.pth", save_prefix_, replica_.samples() / 1000,
                                      std::min(std::llround((1 - top1) * 1e6), 999'999LL)));
}

void Leadership::finish() {
  if (writer_) writer_->record_finish(replica_.engine(), replica_.samples());
  done_.finish = replica_.samples();
}

void Leadership::await_copy() {
  if (writer_) writer_->await_copy();
}

void Leadership::log_layers(const optim::StepInfo& step_info) {
  if (!writer_) return;
  auto ratios = replica_.engine().layer_ratios();
  if (!ratios.empty()) writer_->log_layers(step_info, std::move(ratios));
}

bool Leadership::is_settled() {
  if (uploader_) uploader_->check();
  return writer_ && writer_->is_settled();
}

void Leadership::drain() {
  if (writer_) writer_->drain();
}

}  // namespace tarmill::trainer::loop
