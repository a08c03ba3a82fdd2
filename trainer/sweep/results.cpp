#include "trainer/sweep/results.h"

#include <algorithm>

#include "common/base/text.h"
#include "trainer/metrics/csv.h"
#include "trainer/metrics/event_reader.h"

namespace tarmill::trainer::sweep {
namespace {

/// A column of the table: a heading, and then an entry for each cell.
using Column = std::vector<std::string>;

std::vector<std::string> varied_keys(const SweepPlan& plan) {
  std::vector<std::string> keys;
  for (const Cell& cell : plan.cells) {
    for (const Coordinate& coordinate : cell.coordinates) {
      if (std::ranges::find(keys, coordinate.key) == keys.end()) keys.push_back(coordinate.key);
    }
  }
  return keys;
}

std::vector<Column> tabulate(const SweepPlan& plan, std::span<const CellResult> results,
                             fmt::format_string<const double&> score_format) {
  std::vector<Column> columns;
  const auto add = [&](std::string_view heading, const auto& rows, const auto& entry_of) {
    Column& column = columns.emplace_back(1, std::string(heading));
    for (const auto& row : rows) column.emplace_back(entry_of(row));
  };
  add("grid", plan.cells, [](const Cell& cell) { return cell.grid; });
  for (const std::string& key : varied_keys(plan)) {
    add(key, plan.cells, [&](const Cell& cell) {
      const auto found = std::ranges::find(cell.coordinates, key, &Coordinate::key);
      return found == cell.coordinates.end() ? "" : found->shown;
    });
  }
  add("status", results, [](const CellResult& result) { return result.state.status_name(); });
  add("samples", results, [](const CellResult& result) {
    return result.samples ? std::to_string(*result.samples) : "";
  });
  for (std::size_t i = 0; i < kSweepScores.size(); ++i) {
    add(kSweepScores[i], results, [&](const CellResult& result) {
      const std::optional<double>& score = result.scores[i];
      return score ? fmt::format(score_format, *score) : "";
    });
  }
  add("run", plan.cells, [](const Cell& cell) { return cell.run.string(); });
  add("reason", results, [](const CellResult& result) { return result.state.reason; });
  return columns;
}

}  // namespace

CellResult CellResult::read(const Path& run, CellState state) {
  CellResult result{.state = std::move(state)};
  if (!path_exists(metrics::events_in(run))) return result;
  metrics::read_standing_events(run, [&](const metrics::Event& event) {
    if (event.is("finish")) result.weights_hash = event.text("weights_hash");
    if (!event.is("eval")) return;
    result.samples = event.samples();
    std::ranges::transform(kSweepScores, result.scores.begin(),
                           [&](std::string_view field) { return event.number(field); });
  });
  return result;
}

std::string results_as_csv(const SweepPlan& plan, std::span<const CellResult> results) {
  const std::vector<Column> columns = tabulate(plan, results, "{}");
  std::string text;
  for (std::size_t row = 0; row <= results.size(); ++row) {
    for (const Column& column : columns) text += metrics::csv_field(column[row]) + ",";
    text.back() = '\n';
  }
  return text;
}

std::string results_as_text(const SweepPlan& plan, std::span<const CellResult> results) {
  std::vector<std::string> lines(results.size() + 1);
  for (Column& column : tabulate(plan, results, "{:#.4g}")) {
    if (column[0] == "run" || std::ranges::count(column, "") == std::ssize(results)) continue;
    std::ranges::transform(column, column.begin(), printable);
    const std::size_t width = std::ranges::max(column, {}, &std::string::size).size();
    for (std::size_t row = 0; row < lines.size(); ++row) {
      lines[row] += fmt::format("{:{}}  ", column[row], width);
    }
  }
  std::string text;
  for (const std::string& line : lines)
    text += line.substr(0, line.find_last_not_of(' ') + 1) + "\n";
  return text;
}

}  // namespace tarmill::trainer::sweep
