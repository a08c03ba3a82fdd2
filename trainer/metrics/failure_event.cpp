#include "trainer/metrics/failure_event.h"

#include "common/base/log.h"
#include "trainer/lease/lease.h"
#include "trainer/lease/lease_file.h"
#include "trainer/metrics/event_log.h"
#include "trainer/metrics/history.h"

namespace tarmill::trainer::metrics {

bool record_failure(const Path& run, ExitStatus status, const std::string& message) {
  if (status != ExitStatus::failed && status != ExitStatus::diverged) return false;
  if (!path_exists(events_in(run))) return false;
  try {
    const lease::Lease lease(run, {}, lease::kLeaseTouchSeconds, lease::Lease::without_watching());
    const History history = read_history(run);
    // The machines of one job mostly fail with the same message, which is recorded once.
    if (history.finish || (history.trouble && history.trouble->text("reason") == message))
      return false;
    EventLog events(run);
    lease.check();
    events.append(make_event("error", history.samples,
                             {{"status", static_cast<int>(status)}, {"reason", message}}));
    events.sync();
    return true;
  } catch (const Cancelled&) {
    return false;  // The run has a leader elsewhere.
  } catch (const Error& error) {
    log::warning("the failure could not be recorded in the run folder: {}", error.what());
    return false;
  }
}

}  // namespace tarmill::trainer::metrics
