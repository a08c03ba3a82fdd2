#include <fmt/format.h>

#include <vector>

#include "common/recipe/quantity.h"
#include "trainer/optim/schedule.h"

namespace tarmill {

// Each point's rate holds from its amount until the next point's.
RateCurve read_steps(const Setting& section) {
  section.declare(
      fmt::format("{{name: steps, points: [[0, 1.0], [5e6, 0.1], [6e7, 0.01], [8e7, 0.001]], {}}}",
                  kScalingKeys));
  struct Point {
    Quantity from;
    double rate;
  };
  std::vector<Point> points;
  for (const Setting& entry : section.key("points").items()) {
    const auto pair = entry.items(2);
    const Point point{.from = read_amount(pair[0]), .rate = pair[1].number(0, 1e30)};
    for (const Point& earlier : points) {
      if (earlier.from.unit == point.from.unit && earlier.from.value >= point.from.value) {
        pair[0].expected("an amount beyond the earlier points");
      }
    }
    points.push_back(point);
  }
  if (points.empty() || points.front().from.value != 0) {
    section.key("points").expected("points that start at 0, such as [[0, 0.1], [30ep, 0.01]]");
  }

  return [points](std::int64_t samples, std::int64_t epoch) {
    // Samples and epochs may be mixed, so their order is known only here.
    const Point* latest = &points.front();
    for (const Point& point : points) {
      const std::int64_t from = point.from.samples(epoch);
      if (from <= samples && from >= latest->from.samples(epoch)) latest = &point;
    }
    return latest->rate;
  };
}

}  // namespace tarmill
