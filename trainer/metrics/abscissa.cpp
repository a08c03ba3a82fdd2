#include "trainer/metrics/abscissa.h"

#include <algorithm>
#include <cmath>

#include "common/base/text.h"
#include "trainer/metrics/axis.h"

namespace tarmill::trainer::metrics {

Abscissa::Abscissa(Kind kind, std::span<const History> runs)
    : kind_(kind),
      unit_(kind == Kind::time ? "seconds" : kNames.at(static_cast<std::size_t>(kind))) {
  for (const History& run : runs) {
    if (kind == Kind::epochs && !run.epoch && run.report) {
      throw UsageError("{}: its events do not tell its epochs yet. Take --axis samples or time.",
                       run.run.string());
    }
    end_ = std::max(end_, of(run, static_cast<double>(run.samples)));
  }
  if (kind != Kind::time) return;
  constexpr double kMostInUnit = 180;
  for (const std::string_view unit : {"minutes", "hours"}) {
    if (end_ <= kMostInUnit) break;
    unit_ = unit;
    seconds_in_unit_ *= 60;
    end_ /= 60;
  }
}

double Abscissa::of(const History& run, double samples) const {
  if (kind_ == Kind::samples) return samples;
  if (kind_ == Kind::epochs) return run.epoch ? samples / *run.epoch : 0;
  const auto reached = std::ranges::lower_bound(run.seconds, samples, {}, &Point::place);
  return reached == run.seconds.end() ? 0 : reached->value / seconds_in_unit_;
}

std::string Abscissa::describe(double place) const {
  return fmt::format(
      "{} {}", kind_ == Kind::samples ? format_count(std::llround(place)) : short_number(place),
      unit_);
}

}  // namespace tarmill::trainer::metrics
