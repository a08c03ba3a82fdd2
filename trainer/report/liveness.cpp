#include "trainer/report/liveness.h"

#include <chrono>
#include <cmath>

#include "common/base/clock.h"
#include "common/base/json.h"
#include "common/base/text.h"
#include "trainer/run/lease.h"
#include "trainer/run/process_identity.h"

namespace tarmill {
namespace {

// A holder touches its lease every second at least.
constexpr double kLongestBetweenTouches = 2.5;

struct Sighting {
  Liveness liveness = Liveness::silent;  // Unless the lease itself shows otherwise.
  std::optional<std::int64_t> touched_ns;
};

std::optional<Path> present_lease(const Path& run) {
  const Path folder = Lease::folder_in(run);
  if (!is_folder(folder)) return std::nullopt;
  std::optional<Path> present;
  std::int64_t highest = 0;
  for (const Path& entry : list_folder(folder)) {
    const std::int64_t number = parse_integer(entry.filename().native()).value_or(0);
    if (number > highest) present = entry;
    highest = std::max(highest, number);
  }
  return present;
}

Sighting look_at_lease(const Path& run) {
  const auto path = present_lease(run);
  if (!path) return {.liveness = Liveness::released};
  try {
    const File file = File::for_reading(*path);
    const std::string text(text_of(file.read_all(1 << 16)));
    if (text.ends_with("released\n")) return {.liveness = Liveness::released};
    const auto holder = nlohmann::json::parse(text);
    const ProcessIdentity process{.boot_id = holder.at("boot_id"),
                                  .pid_namespace = holder.at("pid_namespace"),
                                  .pid = holder.at("pid"),
                                  .started = holder.at("started")};
    if (process.is_visibly_dead()) return {.liveness = Liveness::dead};
    return {.touched_ns = file.status().modified_ns};
  } catch (const std::exception&) {
    return {};  // It is being written, or has just been succeeded.
  }
}

bool is_recent(std::int64_t nanoseconds) {
  const auto age =
      std::chrono::system_clock::now().time_since_epoch() - std::chrono::nanoseconds(nanoseconds);
  return std::abs(Seconds(age).count()) < kLongestBetweenTouches;
}

}  // namespace

Liveness liveness_of(const Path& run) {
  std::optional<std::int64_t> first_touch;
  for (const Stopwatch watched; watched.seconds() < kLongestBetweenTouches; sleep_for(0.05)) {
    const auto [liveness, touched] = look_at_lease(run);
    if (liveness != Liveness::silent) return liveness;
    if (!touched) continue;
    // A file server's clock may be far from ours, so a time that moves also counts.
    if (is_recent(*touched) || touched != first_touch.value_or(*touched)) return Liveness::alive;
    first_touch = touched;
  }
  return Liveness::silent;
}

}  // namespace tarmill
