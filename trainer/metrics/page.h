#pragma once

#include <span>
#include <string>

#include "trainer/metrics/abscissa.h"

namespace tarmill::trainer::metrics {

/// An HTML page that overlays `runs`. It has no script, and needs no other file. Unless
/// `refresh_seconds` is 0, a browser loads it again that often.
[[nodiscard]] std::string report_page(std::span<const History> runs, Abscissa::Kind axis,
                                      int refresh_seconds = 0);

[[nodiscard]] inline Path page_in(const Path& run) { return run / "report.html"; }

}  // namespace tarmill::trainer::metrics
