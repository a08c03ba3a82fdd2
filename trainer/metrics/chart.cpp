#include "trainer/metrics/chart.h"

#include <cmath>
#include <limits>

#include "trainer/metrics/axis.h"
#include "trainer/metrics/html.h"

namespace tarmill::trainer::metrics {
namespace {

// The layout, in the units of the SVG's view box.
constexpr double kWidth = 520;
constexpr double kHeight = 270;
constexpr double kLeft = 52;
constexpr double kRight = kWidth - 16;
constexpr double kTop = 12;
constexpr double kBottom = kHeight - 38;
constexpr double kMarkerSpacing = 7;

constexpr int kChartColumns = 230;
constexpr std::size_t kMaxTooltips = 60;  // The most points of a curve that get a tooltip.

std::string_view class_of(Stroke stroke) {
  return std::array{"solid", "dashed", "dotted"}.at(static_cast<std::size_t>(stroke));
}

struct Curve {
  std::size_t run;
  const Measure& measure;
  std::vector<Bucket> buckets;
};

Axis axis_for(const Panel& panel, std::span<const Curve> curves) {
  constexpr double kWide = 100;
  double low = std::numeric_limits<double>::max();
  double high = std::numeric_limits<double>::lowest();
  for (const Curve& curve : curves) {
    for (const Bucket& bucket : curve.buckets) {
      low = std::min(low, bucket.low);
      high = std::max(high, bucket.high);
    }
  }
  if (panel.scale != Panel::Scale::logarithmic_if_wide) {
    return Axis::linear(std::min(low, 0.0), high);
  }
  return low > 0 && high > kWide * low ? Axis::logarithmic(low, high) : Axis::linear(low, high);
}

class SvgChart {
 public:
  SvgChart(const Panel& panel, const Abscissa& abscissa, Axis values)
      : panel_(panel),
        abscissa_(abscissa),
        places_(Axis::counting(abscissa.end())),
        values_(std::move(values)) {}

  void draw_axes() {
    for (const double tick : values_.ticks()) {
      put(R"(<path class="grid" d="M{},{:.1f}H{}"/>)", kLeft, y(tick), kRight);
      put(R"(<text class="y" x="{}" y="{:.1f}">{}</text>)", kLeft - 6, y(tick) + 4,
          format_value(tick));
    }
    for (const double tick : places_.ticks()) {
      put(R"(<text x="{:.1f}" y="{}">{}</text>)", x(tick), kBottom + 21, short_number(tick));
    }
    put(R"(<text x="{}" y="{}">{}</text>)", (kLeft + kRight) / 2, kHeight - 2, abscissa_.unit());
  }

  // Markers that would touch are drawn as one.
  void draw_markers(std::size_t run, const History& history, ChartMarker::Kind kind) {
    const auto place_of = [&](const ChartMarker* marker) {
      return abscissa_.of(history, static_cast<double>(marker->samples));
    };
    std::vector<const ChartMarker*> chosen;
    for (const ChartMarker& marker : history.markers) {
      if (marker.kind == kind) chosen.push_back(&marker);
    }
    for (auto first = chosen.begin(); first != chosen.end();) {
      const double at = x(place_of(*first));
      const auto next = std::find_if(first, chosen.end(), [&](const ChartMarker* marker) {
        return std::abs(x(place_of(marker)) - at) >= kMarkerSpacing;
      });
      const std::string shape =
          kind == ChartMarker::Kind::checkpoint
              ? fmt::format(R"(checkpoint" d="M{:.1f},{}l3,6h-6z)", at, kBottom + 2)
              : fmt::format(R"(membership" d="M{:.1f},{}V{}l-3,-6h6l-3,6)", at, kBottom, kTop - 2);
      put(R"(<path class="{} {}"><title>{} at {}{}</title></path>)", run_class(run), shape,
          escape_html((*first)->text), abscissa_.describe(place_of(*first)),
          next - first > 1 ? fmt::format(", and {} more", next - first - 1) : "");
      first = next;
    }
  }

  void draw_curve(const Curve& curve, const Path& run) {
    const std::vector<Bucket>& buckets = curve.buckets;
    put(R"(<g class="{} {}" data-measure="{}">)", run_class(curve.run),
        class_of(curve.measure.stroke), curve.measure.tag);
    if (std::ranges::any_of(buckets, [](const Bucket& bucket) { return bucket.count > 1; })) {
      put(R"(<polygon points=")");
      for (const Bucket& bucket : buckets) put_vertex({bucket.mean.place, bucket.high});
      for (auto i = buckets.size(); i-- > 0;) put_vertex({buckets[i].mean.place, buckets[i].low});
      put(R"("/>)");
    }
    put(R"(<polyline points=")");
    for (const Bucket& bucket : buckets) put_vertex(bucket.mean);
    put(R"("/>)");

    const std::size_t stride = (buckets.size() + kMaxTooltips - 1) / kMaxTooltips;
    const bool dotted = buckets.size() == 1 || (stride == 1 && curve.measure.event == "eval");
    for (std::size_t i = (buckets.size() - 1) % stride; i < buckets.size(); i += stride) {
      const Point& point = buckets[i].mean;
      put(R"(<circle{} cx="{:.1f}" cy="{:.1f}" r="2.5"><title>{}: {} {} at {}</title>)"
          "</circle>",
          dotted ? R"( class="dot")" : "", x(point.place), y(point.value),
          escape_html(run.filename().native()), curve.measure.label, format_value(point.value),
          abscissa_.describe(point.place));
    }
    put("</g>\n");
  }

  [[nodiscard]] const std::string& svg() const { return svg_; }

 private:
  template <class... Args>
  void put(fmt::format_string<Args...> format, Args&&... args) {
    fmt::format_to(std::back_inserter(svg_), format, std::forward<Args>(args)...);
  }

  void put_vertex(const Point& point) { put("{:.1f},{:.1f} ", x(point.place), y(point.value)); }

  [[nodiscard]] double x(double place) const {
    return std::lerp(kLeft, kRight, places_.position(place));
  }
  [[nodiscard]] double y(double value) const {
    return std::lerp(kBottom, kTop, values_.position(value));
  }
  [[nodiscard]] std::string format_value(double value) const {
    return panel_.scale == Panel::Scale::percent ? short_number(100 * value) + "%"
                                                 : short_number(value);
  }

  const Panel& panel_;
  const Abscissa& abscissa_;
  const Axis places_;
  const Axis values_;
  std::string svg_;
};

std::string legend_of(std::span<const Curve> curves) {
  std::string legend;
  for (const Measure& measure : kMeasures) {
    const auto is_drawn = [&](const Curve& curve) { return &curve.measure == &measure; };
    if (measure.label.empty() || std::ranges::none_of(curves, is_drawn)) continue;
    legend += fmt::format(R"(<span class="{}">{}</span>)", class_of(measure.stroke), measure.label);
  }
  return legend;
}

}  // namespace

std::vector<Bucket> downsample(std::span<const Point> curve, double end, int columns) {
  std::vector<Bucket> buckets;
  int open_column = -1;
  for (const Point& point : curve) {
    const int column = std::min(static_cast<int>(point.place / end * columns), columns - 1);
    if (std::exchange(open_column, std::max(column, open_column)) < column) {
      buckets.push_back({.low = point.value, .high = point.value});
    }
    Bucket& bucket = buckets.back();
    const double share = 1.0 / ++bucket.count;
    bucket.mean.place = std::lerp(bucket.mean.place, point.place, share);
    bucket.mean.value = std::lerp(bucket.mean.value, point.value, share);
    bucket.low = std::min(bucket.low, point.value);
    bucket.high = std::max(bucket.high, point.value);
  }
  return buckets;
}

std::string run_class(std::size_t index) { return fmt::format("run{}", index); }

std::string draw_chart(const Panel& panel, std::span<const History> runs,
                       const Abscissa& abscissa) {
  std::vector<Curve> curves;
  for (std::size_t i = 0; i < kMeasures.size(); ++i) {
    for (std::size_t run = 0; run < runs.size(); ++run) {
      if (kMeasures[i].panel != panel || runs[run].curves[i].empty()) continue;
      std::vector<Point> points = runs[run].curves[i];
      for (Point& point : points) point.place = abscissa.of(runs[run], point.place);
      curves.push_back({run, kMeasures[i], downsample(points, abscissa.end(), kChartColumns)});
    }
  }
  if (curves.empty()) return "";

  SvgChart chart(panel, abscissa, axis_for(panel, curves));
  chart.draw_axes();
  for (std::size_t run = 0; run < runs.size(); ++run) {
    chart.draw_markers(run, runs[run], ChartMarker::Kind::checkpoint);
    chart.draw_markers(run, runs[run], ChartMarker::Kind::membership);
  }
  for (const Curve& curve : curves) chart.draw_curve(curve, runs[curve.run].run);
  return fmt::format(
      "<figure><figcaption><h2>{0}</h2>{1}</figcaption>\n"
      R"(<svg viewBox="0 0 {2} {3}" role="img" aria-label="{0}">{4}</svg></figure>)"
      "\n",
      panel.title, legend_of(curves), kWidth, kHeight, chart.svg());
}

}  // namespace tarmill::trainer::metrics
