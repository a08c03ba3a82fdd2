#include "trainer/mirror/mirror_lease.h"

#include <chrono>
#include <cmath>

#include "common/base/clock.h"
#include "common/base/log.h"
#include "common/base/random.h"
#include "common/base/text.h"
#include "common/storage/object.h"
#include "trainer/lease/lease_file.h"

namespace tarmill::trainer::mirror {
namespace {

constexpr double kSecondsBetweenLooks = 0.2;

// A store charges for each request, so touches are rarer than in a run folder.
double seconds_between_touches(double timeout_seconds) {
  return std::min(timeout_seconds / 4, 5.0);
}

std::int64_t unix_milliseconds() {
  const auto now = std::chrono::system_clock::now().time_since_epoch();
  return std::chrono::floor<std::chrono::milliseconds>(now).count();
}

Stamp stamp_of_last(const std::vector<std::string>& names) {
  return Stamp::of(names.empty() ? "" : names.back()).value_or(Stamp{});
}

/// The highest lease file. Its term is 0 if there is none, and its holder has no name if the file
/// is torn, or has just been replaced.
struct Sighting {
  Stamp stamp;
  lease::LeaseHolder holder;
};

Sighting look_at_lease(const Mirror& mirror, const std::stop_token& stop) {
  Sighting seen{.stamp = stamp_of_last(mirror.list(Area::leases, stop))};
  try {
    if (seen.stamp.term > 0)
      seen.holder = lease::parse_lease(mirror.read(Area::leases, seen.stamp.text(), stop));
  } catch (const storage::NotFound&) {
    if (stamp_of_last(mirror.list(Area::leases, stop)) == seen.stamp) throw;
  }
  return seen;
}

}  // namespace

MirrorLease::MirrorLease(Mirror mirror, lease::Claim claim, double timeout_seconds)
    : mirror_(std::move(mirror)),
      timeout_seconds_(timeout_seconds),
      claim_(claim),
      stamp_{.writer = unique_number()} {}

MirrorLease::~MirrorLease() {
  toucher_ = {};
  if (own_files_.empty()) return;
  std::stop_source too_late;
  const std::jthread timer([&](const std::stop_token& in_time) {
    if (sleep_for(2, in_time)) too_late.request_stop();
  });
  try {
    touch(lease::kLeaseReleased, too_late.get_token());
  } catch (const std::exception&) {
    return;  // The next start will find this process silent instead.
  }
}

void MirrorLease::take(Watch watch, const std::stop_token& stop) {
  toucher_ = {};
  std::vector<std::string> names;
  do {
    const std::int64_t held = await_vacancy(watch, stop);
    // The manifests count too, so that terms still rise if someone has deleted the leases.
    const std::int64_t written = stamp_of_last(mirror_.list(Area::manifests, stop)).term;
    {
      const std::scoped_lock lock(mutex_);
      stamp_.term = std::max(held, written) + 1;
    }
    touch("", stop);
    names = mirror_.list(Area::leases, stop);
  } while (stamp_of_last(names) > stamp_of_last(own_files_));
  for (const std::string& name : names) {
    if (name != own_files_.back()) mirror_.remove(Area::leases, name, stop);
  }
  toucher_ = std::jthread([this](const std::stop_token& stop_touching) {
    while (await_next_touch(stop_touching)) {
      try {
        touch("", stop_touching);
      } catch (const std::exception&) {
        continue;  // The uploads meet the same failure, and report it.
      }
    }
  });
}

// Returns the term that may be succeeded.
std::int64_t MirrorLease::await_vacancy(Watch watch, const std::stop_token& stop) const {
  Stamp first;
  Stopwatch watched;
  for (bool logged = false;;) {
    const auto [stamp, holder] = look_at_lease(mirror_, stop);
    if (holder.claim.succeeds(claim()))
      throw lease::LeaseLost("{}: a later leader has taken the mirror over.", mirror_.name());
    if (stamp.term == 0 || stamp.writer == stamp_.writer || holder.released ||
        claim().succeeds(holder.claim) || holder.process.is_visibly_dead()) {
      return stamp.term;
    }
    if (stamp.writer != first.writer) {
      first = stamp;
      watched.restart();
    }
    if (watch == Watch::no || (stamp != first && holder.is_named())) {
      throw lease::LeaseRefused(
          "{}: another run is using this mirror: process {} on {}. Stop it, join it with --join, "
          "or name another mirror with checkpoints.mirror.",
          mirror_.name(), holder.process.pid, holder.process.host);
    }
    const double patience = std::max(timeout_seconds_, holder.timeout_seconds);
    if (watched.seconds() > patience) return stamp.term;
    if (watched.seconds() > 1.5 && !std::exchange(logged, true)) {
      log::info("watching for {} to see whether process {} on {} still uses the mirror",
                format_duration(patience), holder.process.pid, holder.process.host);
    }
    if (!sleep_for(kSecondsBetweenLooks, stop)) throw Cancelled();
  }
}

void MirrorLease::check(const std::stop_token& stop) const {
  const Stamp highest = stamp_of_last(mirror_.list(Area::leases, stop));
  if (std::pair(highest.term, highest.writer) > std::pair(stamp_.term, stamp_.writer))
    throw lease::LeaseLost("{}: another process has taken the mirror over.", mirror_.name());
}

void MirrorLease::renew(lease::Claim claim) {
  const std::scoped_lock lock(mutex_);
  claim_ = claim;
  is_renewed_ = true;
  renewed_.notify_all();
}

// A new claim is shown at once, or a rank that has just been dropped could succeed the old one.
bool MirrorLease::await_next_touch(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  renewed_.wait_for(lock, stop, Seconds(seconds_between_touches(timeout_seconds_)),
                    [&] { return is_renewed_; });
  is_renewed_ = false;
  return !stop.stop_requested();
}

lease::Claim MirrorLease::claim() const {
  const std::scoped_lock lock(mutex_);
  return claim_;
}

// The serial follows the clock, so that a reader can tell the age of a lease from its name.
Stamp MirrorLease::next_stamp() {
  const std::scoped_lock lock(mutex_);
  stamp_.serial = std::max(stamp_.serial + 1, unix_milliseconds());
  return stamp_;
}

// The new file is there before the old one goes, so the lease is never seen to be free.
void MirrorLease::touch(std::string_view ending, const std::stop_token& stop) {
  const std::string name = next_stamp().text();
  mirror_.write(Area::leases, name,
                lease::describe_own_lease(claim(), timeout_seconds_).append(ending), stop);
  own_files_.push_back(name);
  for (; own_files_.size() > 1; own_files_.erase(own_files_.begin()))
    mirror_.remove(Area::leases, own_files_.front(), stop);
}

lease::Liveness liveness_of(const Mirror& mirror) {
  std::optional<Stamp> first;
  double longest_silence = 1;
  for (const Stopwatch watched; watched.seconds() < longest_silence;
       sleep_for(kSecondsBetweenLooks)) {
    const auto [stamp, holder] = look_at_lease(mirror, {});
    if (stamp.term == 0 || holder.released) return lease::Liveness::released;
    if (!holder.is_named()) continue;
    if (holder.process.is_visibly_dead()) return lease::Liveness::dead;
    longest_silence = std::max(1.0, 2.5 * seconds_between_touches(holder.timeout_seconds));
    // The holder's clock may be far from ours, so a stamp that moves also counts.
    const double age = static_cast<double>(unix_milliseconds() - stamp.serial) / 1000;
    if (std::abs(age) < longest_silence || stamp != first.value_or(stamp))
      return lease::Liveness::alive;
    first = stamp;
  }
  return lease::Liveness::silent;
}

}  // namespace tarmill::trainer::mirror
