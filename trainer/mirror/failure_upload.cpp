#include "trainer/mirror/failure_upload.h"

#include <future>

#include "common/base/clock.h"
#include "trainer/mirror/folder_sync.h"

namespace tarmill::trainer::mirror {

void upload_failure(const config::TrainConfig& config) {
  constexpr double kLongestWait = 3;
  if (!config.mirror) return;
  std::stop_source too_late;
  // The task keeps any error to itself, since the user has one to read already.
  std::packaged_task<void()> upload([name = config.mirror->name, run = config.run,
                                     seconds = config.timeouts.timeout,
                                     stop = too_late.get_token()] {
    const Mirror mirror(name, kLongestWait);
    FolderSync sync(std::make_unique<MirrorWriter>(mirror, lease::Claim{}, seconds), run, {});
    sync.writer().take(MirrorLease::Watch::no, stop);
    sync.upload_events_alone(stop);
  });
  const std::future<void> done = upload.get_future();
  std::thread(std::move(upload)).detach();
  done.wait_for(Seconds(kLongestWait));
  too_late.request_stop();
  done.wait_for(Seconds(kLongestWait));  // Only a mount that hangs takes longer to stop.
}

}  // namespace tarmill::trainer::mirror
