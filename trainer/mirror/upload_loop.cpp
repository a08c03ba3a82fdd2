#include "trainer/mirror/upload_loop.h"

#include "common/base/log.h"
#include "common/base/text.h"

namespace tarmill::trainer::mirror {

UploadLoop::UploadLoop(const Mirror& mirror, const Path& run, lease::Claim claim,
                       double lease_seconds, ChangeFolder change_folder)
    : is_emergency_(claim.emergency) {
  auto unless_stopped = [this, apply = std::move(change_folder)](const auto& change) {
    const std::scoped_lock lock(folder_mutex_);
    if (stop_.stop_requested()) throw Cancelled();
    apply(change);
  };
  sync_ = std::make_unique<FolderSync>(std::make_unique<MirrorWriter>(mirror, claim, lease_seconds),
                                       run, std::move(unless_stopped));
}

FolderSync& UploadLoop::sync_to_take() {
  holds_lease_ = true;
  return *sync_;
}

void UploadLoop::renew(lease::Claim claim, RunFacts facts) {
  sync_->writer().lease().renew(claim);
  const std::scoped_lock lock(mutex_);
  facts_ = std::move(facts);
  superseded_ = nullptr;  // This rank may have joined the group that superseded it.
}

void UploadLoop::run() {
  std::unique_lock lock(mutex_);
  while (!stop_.stop_requested()) {
    const std::int64_t request = requested_;
    if (!superseded_) {
      const RunFacts facts = facts_;
      const bool is_urgent = served_ < request;
      lock.unlock();
      const bool succeeded = try_to_catch_up(facts, is_urgent);
      lock.lock();
      if (succeeded) served_ = request;
      is_outranked_ = is_outranked_ && !succeeded;
      changed_.notify_all();
    }
    const Seconds pause(failing_ || is_outranked_ ? 1 : 0.25);
    changed_.wait_for(lock, stop_.get_token(), pause, [&] { return requested_ != request; });
  }
  lock.unlock();
  sync_.reset();
  lock.lock();
  has_ended_ = true;
  changed_.notify_all();
}

void UploadLoop::request_stop() {
  const std::scoped_lock lock(folder_mutex_);
  stop_.request_stop();
}

void UploadLoop::await_end(double seconds) {
  std::unique_lock lock(mutex_);
  changed_.wait_for(lock, Seconds(seconds), [&] { return has_ended_; });
}

void UploadLoop::check() const {
  const std::scoped_lock lock(mutex_);
  if (superseded_) std::rethrow_exception(superseded_);
}

std::int64_t UploadLoop::request_upload() {
  const std::scoped_lock lock(mutex_);
  is_outranked_ = false;
  changed_.notify_all();
  return ++requested_;
}

std::optional<bool> UploadLoop::await_upload(std::int64_t request, double seconds) {
  std::unique_lock lock(mutex_);
  const auto is_decided = [&] { return served_ >= request || superseded_ || is_outranked_; };
  if (!changed_.wait_for(lock, Seconds(seconds), is_decided)) return std::nullopt;
  return served_ >= request;
}

bool UploadLoop::try_to_catch_up(const RunFacts& facts, bool is_urgent) {
  // Events alone wait for a while, since a store charges for each request.
  constexpr double kSecondsBetweenEvents = 2;
  try {
    if (!holds_lease_) take_over(facts.lineage);
    if (is_urgent || failing_ || sync_->has_new_checkpoint() ||
        since_upload_.seconds() > kSecondsBetweenEvents) {
      sync_->upload(facts, hurry_.get_token(), stop_.get_token());
      since_upload_.restart();
    }
    if (failing_) log::info("the mirror is back, after {}", format_duration(failing_->seconds()));
    failing_.reset();
    return true;
  } catch (const lease::LeaseLost&) {
    // A lease that was ours may be free again, which the next attempt finds out.
    const std::scoped_lock lock(mutex_);
    is_outranked_ = !std::exchange(holds_lease_, false);
  } catch (const Superseded&) {
    const std::scoped_lock lock(mutex_);
    if (facts.lineage == facts_.lineage) superseded_ = std::current_exception();
  } catch (const Cancelled&) {
    return false;
  } catch (const std::exception& error) {
    note_failure(error);
  }
  return false;
}

void UploadLoop::take_over(const checkpoint::Lineage& lineage) {
  MirrorWriter& writer = sync_->writer();
  const std::stop_token stop = stop_.get_token();
  const auto require_ours = [&](const Manifest& manifest) {
    if (manifest.run == 0 || (manifest.run == lineage.run && lineage.has_start(manifest.start)))
      return;
    throw Superseded(
        "{}: another group has started from this mirror, and this one must not write to it. If "
        "that group has ended, run the same command again.",
        writer.mirror().name());
  };
  // The first check spares the other group's lease.
  require_ours(read_manifest(writer.mirror(), stop).value_or(Manifest{}));
  try {
    writer.take(is_emergency_ ? MirrorLease::Watch::no : MirrorLease::Watch::yes, stop);
  } catch (const lease::LeaseRefused& refusal) {
    if (is_emergency_) throw lease::LeaseLost("{}", refusal.what());  // Another survivor saves.
    throw;
  }
  require_ours(writer.draft());
  sync_->adopt_events(stop);
  holds_lease_ = true;
}

void UploadLoop::note_failure(const std::exception& error) {
  constexpr double kSecondsBetweenWarnings = 60;
  if (failing_ && since_warning_.seconds() < kSecondsBetweenWarnings) return;
  if (!failing_) failing_.emplace();
  since_warning_.restart();
  log::warning("the mirror is falling behind, and will be tried again. {}", error.what());
}

}  // namespace tarmill::trainer::mirror
