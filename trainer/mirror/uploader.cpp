#include "trainer/mirror/uploader.h"

#include <thread>

#include "common/base/log.h"
#include "common/base/text.h"
#include "common/storage/retry.h"
#include "trainer/mirror/restore.h"
#include "trainer/mirror/upload_loop.h"

namespace tarmill::trainer::mirror {

Uploader::Uploader(config::MirrorConfig config, const Path& run, lease::Claim claim,
                   double lease_seconds, ChangeFolder change_folder)
    : config_(std::move(config)),
      loop_(std::make_shared<UploadLoop>(Mirror(config_.name, config_.storage.timeout_seconds), run,
                                         claim, lease_seconds, std::move(change_folder))) {}

Uploader::~Uploader() { loop_->request_stop(); }

void Uploader::restore(const Vet& vet, const std::stop_token& stop) {
  storage::with_retries<storage::NotFound>(config_.storage.for_first_contact(), stop, [&] {
    restore_run_folder(loop_->sync_to_take(), vet, stop);
  });
}

void Uploader::record_start(const checkpoint::Lineage& lineage, const std::stop_token& stop) {
  MirrorWriter& writer = loop_->sync_to_take().writer();
  writer.draft().run = lineage.run;
  writer.draft().start = lineage.last_start();
  storage::with_retries<storage::NotFound>(config_.storage.for_first_contact(), stop,
                                           [&] { writer.commit(stop); });
}

void Uploader::follow(lease::Claim claim, RunFacts facts) {
  loop_->renew(claim, std::move(facts));
  if (!std::exchange(is_following_, true)) std::thread([loop = loop_] { loop->run(); }).detach();
}

void Uploader::check() const { loop_->check(); }

bool Uploader::flush(const std::stop_token& starts_grace) {
  if (!is_following_ || has_given_up_) return false;
  const std::int64_t request = loop_->request_upload();
  const AwakeStopwatch waiting;
  for (bool logged = false; !has_given_up_;) {
    if (starts_grace.stop_requested()) start_grace();
    if (const auto uploaded = loop_->await_upload(request, 0.1)) return *uploaded;
    const double left = in_grace_ ? config_.grace_seconds - in_grace_->seconds()
                                  : config_.storage.patience_seconds - waiting.seconds();
    has_given_up_ = left <= 0;
    if (!has_given_up_ && waiting.seconds() > 1.5 && !std::exchange(logged, true))
      log::info("waiting for the upload to {}, for up to {}", config_.name, format_duration(left));
  }
  log::warning(
      "{}: the mirror lacks the run's latest state, as {} has passed. Run the same command again "
      "on this machine, to upload it.",
      config_.name, in_grace_ ? "checkpoints.grace" : "data.patience");
  return false;
}

void Uploader::start_grace() {
  loop_->hurry();
  if (!in_grace_) in_grace_.emplace();
}

void Uploader::close() {
  if (!is_following_) return;
  start_grace();
  flush({});
  loop_->request_stop();
  loop_->await_end(1);
}

}  // namespace tarmill::trainer::mirror
