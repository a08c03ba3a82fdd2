#pragma once

#include <span>
#include <string>
#include <vector>

#include "trainer/metrics/abscissa.h"

namespace tarmill::trainer::metrics {

/// The points of a curve that share a column of the chart.
struct Bucket {
  Point mean;
  double low = 0;
  double high = 0;
  int count = 0;
};

/// Divides [0, `end`] into `columns` equal parts, and merges the points within each. Their
/// extremes are kept, so that a spike still shows.
[[nodiscard]] std::vector<Bucket> downsample(std::span<const Point> curve, double end, int columns);

/// The CSS class of everything that belongs to the `index`-th run of a page.
[[nodiscard]] std::string run_class(std::size_t index);

/// Returns an HTML figure, whose size does not grow with the runs' length. Returns an empty string
/// if no run has a curve for `panel`.
[[nodiscard]] std::string draw_chart(const Panel& panel, std::span<const History> runs,
                                     const Abscissa& abscissa);

}  // namespace tarmill::trainer::metrics
