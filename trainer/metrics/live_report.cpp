#include "trainer/metrics/live_report.h"

#include <fcntl.h>

#include <utility>

#include "common/base/atomic_file.h"
#include "common/base/child_process.h"
#include "common/base/clock.h"
#include "common/base/log.h"
#include "common/base/system.h"
#include "trainer/metrics/page.h"

namespace tarmill::trainer::metrics {
namespace {

constexpr int kReloadSeconds = 3;

void open_in_browser(const Path& page) {
  if (!environment("DISPLAY") && !environment("WAYLAND_DISPLAY")) return;
  // The shell runs xdg-open in the background, so that the browser outlasts the run and its Ctrl-C.
  const File nowhere("/dev/null", O_WRONLY);
  ChildProcess shell({.program = "/bin/sh",
                      .arguments = {"-c", R"(xdg-open "$1" &)", "sh", absolute(page)},
                      .output = &nowhere,
                      .errors = &nowhere,
                      .stop_signals = Command::StopSignals::own_group});
  while (!shell.poll_exit()) sleep_for(0.01);
}

}  // namespace

LiveReport::LiveReport(Path run)
    : run_(std::move(run)), thread_([this](const std::stop_token& stop) { follow(stop); }) {
  log::info("the curves are kept up to date in {}", page_in(run_).string());
}

void LiveReport::follow(const std::stop_token& stop) {
  // A long log is read less often, so that this takes at most a fiftieth of a processor.
  constexpr double kRestPerWork = 50;
  double rest = 0;
  while (sleep_for(rest, stop)) {
    const Stopwatch working;
    update(/*is_last=*/false);
    rest = std::max(shown_ ? 1.0 : 0.1, kRestPerWork * working.seconds());
  }
  update(/*is_last=*/true);
}

void LiveReport::update(bool is_last) {
  if (!path_exists(events_in(run_))) return;
  try {
    const FileStatus status = File::for_reading(events_in(run_)).status();
    if (shown_ == status && !is_last) return;
    const std::array runs{inspect_run(run_)};
    write_atomically(page_in(run_), bytes_of(report_page(runs, Abscissa::Kind::samples,
                                                         is_last ? 0 : kReloadSeconds)));
    if (!std::exchange(shown_, status)) open_in_browser(page_in(run_));
  } catch (const std::exception& error) {
    if (!std::exchange(warned_, true)) log::warning("{} Training goes on.", error.what());
  }
}

}  // namespace tarmill::trainer::metrics
