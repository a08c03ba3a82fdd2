#include "trainer/metrics/page.h"

#include <fmt/chrono.h>

#include <cmath>
#include <ctime>

#include "trainer/metrics/chart.h"
#include "trainer/metrics/condition.h"
#include "trainer/metrics/html.h"
#include "trainer/metrics/page_style.h"

namespace tarmill::trainer::metrics {
namespace {

std::string colour_of(std::size_t run) {
  if (run < kRunColours.size()) return std::string(kRunColours.at(run));
  constexpr std::size_t kGoldenAngle = 137;
  return fmt::format("hsl({} 60% 50%)", run * kGoldenAngle % 360);
}

// A run's colour, and the rule that hides its curves when its box is cleared.
std::string style_of(std::size_t run) {
  return fmt::format(
      ".{0} {{ color: {1}; }} body:has(#{0}:not(:checked)) svg .{0} {{ display: none; }}\n",
      run_class(run), colour_of(run));
}

std::string cell(const std::optional<Event>& event, std::string_view field, std::string_view format,
                 double factor = 1) {
  const auto value = event ? event->number(field) : std::nullopt;
  return fmt::format("<td>{}</td>",
                     value ? fmt::format(fmt::runtime(format), *value * factor) : "");
}

std::string last_event_of(const History& run) {
  constexpr double kYear9999 = 2.534e11;
  const auto time = static_cast<std::time_t>(std::clamp(run.latest_time, 0.0, kYear9999));
  return fmt::format("{:%F %R} UTC", fmt::gmtime(time));
}

// The reason for trouble gets a row of its own, as it can be a few sentences long.
std::string reason_row(const History& run, const Condition& condition) {
  if (condition.name == state_of(run).name) return "";
  return fmt::format(R"(<tr><td class="reason" colspan="9">{}</td></tr>)"
                     "\n",
                     escape_html(condition.reason));
}

std::string table_of(std::span<const History> runs) {
  std::string table =
      "<table><tr><th>Run</th><th>Condition</th><th>Samples</th><th>Training loss</th>"
      "<th>Validation top-1</th><th>Best top-1</th><th>Samples a second</th><th>Ranks</th>"
      "<th>Last event</th></tr>\n";
  for (std::size_t i = 0; i < runs.size(); ++i) {
    const History& run = runs[i];
    const Condition condition = condition_of(run);
    table += fmt::format(
        R"(<tr><td><label class="{0}"><input type="checkbox" id="{0}" checked> {1}</label></td>)"
        R"(<td title="{2}">{3}</td><td>{4}</td>{5}{6}{7}{8}<td>{9}</td><td>{10}</td></tr>)"
        "\n{11}",
        run_class(i), escape_html(run.run.native()), escape_html(condition.reason), condition.name,
        format_count(run.samples), cell(run.report, "loss", "{:.4g}"),
        cell(run.eval, "top1", "{:.2f}%", 100), cell(run.best_eval, "top1", "{:.2f}%", 100),
        cell(run.report, "samples_per_second", "{:.0f}"),
        run.members ? std::to_string((*run.members)["ranks"].size()) : "", last_event_of(run),
        reason_row(run, condition));
  }
  return table + "</table>";
}

std::string charts_of(std::span<const History> runs, const Abscissa& abscissa) {
  std::string charts;
  Panel last = panels::kNone;
  for (const Measure& measure : kMeasures) {
    if (measure.panel == panels::kNone || std::exchange(last, measure.panel) == measure.panel) {
      continue;
    }
    charts += draw_chart(measure.panel, runs, abscissa);
  }
  return charts.empty() ? "<p>Nothing has been reported yet.</p>" : charts;
}

}  // namespace

std::string report_page(std::span<const History> runs, Abscissa::Kind axis, int refresh_seconds) {
  std::string style(kPageStyle);
  for (std::size_t run = 0; run < runs.size(); ++run) style += style_of(run);
  const std::string title =
      runs.size() == 1 ? escape_html(runs[0].run.native()) : count_of(std::ssize(runs), "run");
  const std::string refresh =
      fmt::format(R"(<meta http-equiv="refresh" content="{}">)", refresh_seconds);
  return fmt::format(R"(<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8"><meta name="viewport" content="width=device-width">{0}
<title>{1} · tarmill</title>
<style>{2}</style>
</head>
<body>
<header><h1>{1}</h1>
{3}</header>
<p>▲ marks a checkpoint, and ▼ a change of members. Where points crowd, a curve is their mean and
its band their range. Point at a curve or a mark for its value.</p>
<main>
{4}</main>
</body>
</html>
)",
                     refresh_seconds > 0 ? refresh : "", title, style, table_of(runs),
                     charts_of(runs, Abscissa(axis, runs)));
}

}  // namespace tarmill::trainer::metrics
