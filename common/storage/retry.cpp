#include "common/storage/retry.h"

#include <algorithm>
#include <cmath>
#include <mutex>
#include <optional>

#include "common/base/log.h"
#include "common/base/random.h"
#include "common/base/text.h"

namespace tarmill::storage {
namespace {

constexpr double kFirstPause = 0.05;
constexpr double kLongestPause = 3;
constexpr int kQuietFailures = 4;

bool is_time_to_announce() {
  constexpr double kEvery = 60;
  static std::mutex mutex;
  static std::optional<Stopwatch> since_last;
  const std::scoped_lock lock(mutex);
  if (since_last && since_last->seconds() < kEvery) return false;
  since_last.emplace();
  return true;
}

}  // namespace

bool Backoff::wait_after(const IoError& failure, const std::stop_token& stop) {
  if (failures_++ == 0) failing_.restart();
  const auto* const outage = dynamic_cast<const Outage*>(&failure);
  is_outage_ = is_outage_ || outage != nullptr;
  const double patience = options_.is_first_contact && !is_outage_
                              ? std::min(options_.patience_seconds, kBriefPatienceSeconds)
                              : options_.patience_seconds;
  const double left = patience - failing_.seconds();
  const double asked = outage != nullptr ? outage->pause_seconds() : 0;
  if (left <= asked) return false;
  if ((failures_ > kQuietFailures || failing_.seconds() + asked > 1) && is_time_to_announce()) {
    announced_ = true;
    log::warning("waiting for storage, for up to {} more; no sample is lost. {}",
                 format_duration(left), failure.what());
  }
  // The pause has jitter, so that the readers of an overloaded server do not all come back at once.
  const double jitter = Random(RngKey(unique_number(), RngPurpose::names)).uniform(0.5, 1);
  const double pause = std::min(std::ldexp(kFirstPause, failures_ - 1), kLongestPause) * jitter;
  if (!sleep_for(std::min(asked + pause, left), stop.stop_possible() ? stop : options_.stop))
    throw Cancelled();
  return true;
}

void Backoff::succeeded() const {
  if (announced_) log::info("storage is back, after {}", format_duration(failing_.seconds()));
}

}  // namespace tarmill::storage
