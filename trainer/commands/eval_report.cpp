#include "trainer/commands/eval_report.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "common/base/atomic_file.h"
#include "common/base/log.h"
#include "common/base/text.h"
#include "trainer/metrics/csv.h"

namespace tarmill::trainer::commands {
namespace {

Json class_entry(std::int64_t label, std::int64_t samples, const char* score_name, double score,
                 const OpenedWeights& weights) {
  return {{"label", label},
          {"class", weights.name_of_class(label)},
          {"samples", samples},
          {score_name, samples > 0 ? Json(score) : Json()}};
}

Json precision_by_class(const Json& precisions, const OpenedWeights& weights) {
  Json classes = Json::array();
  for (const Json& one : precisions)
    classes.push_back(class_entry(std::ssize(classes), one.at(0), "ap", one.at(1), weights));
  return {{"per_class", classes}};
}

Json commonest_confusions(const loop::Breakdown& breakdown, const OpenedWeights& weights) {
  constexpr std::size_t kShown = 10;
  std::vector<std::pair<std::pair<std::int64_t, std::int64_t>, std::int64_t>> cells;
  std::ranges::copy_if(breakdown.confusion, std::back_inserter(cells),
                       [](const auto& cell) { return cell.first.first != cell.first.second; });
  std::ranges::stable_sort(cells, std::greater(), [](const auto& cell) { return cell.second; });
  cells.resize(std::min(cells.size(), kShown));
  Json confusions = Json::array();
  for (const auto& [cell, count] : cells) {
    confusions.push_back({{"truth", weights.name_of_class(cell.first)},
                          {"guess", weights.name_of_class(cell.second)},
                          {"samples", count}});
  }
  return confusions;
}

std::string names_of(const std::vector<std::int64_t>& labels, const OpenedWeights& weights) {
  std::vector<std::string> names;
  for (const std::int64_t label : labels) {
    if (label != loop::Breakdown::kNoGuess) names.push_back(weights.name_of_class(label));
  }
  return fmt::to_string(fmt::join(names, "; "));
}

}  // namespace

Json scores_by_class(const loop::Breakdown& breakdown, const Json& precisions,
                     const OpenedWeights& weights) {
  if (!precisions.empty()) return precision_by_class(precisions, weights);
  struct Tally {
    std::int64_t samples = 0;
    std::int64_t hits = 0;
  };
  std::vector<Tally> tallies(static_cast<std::size_t>(weights.model().model.classes));
  for (const auto& [cell, count] : breakdown.confusion) {
    const auto truth = static_cast<std::size_t>(cell.first);
    grow_to(tallies, truth + 1);
    tallies[truth].samples += count;
    if (cell.first == cell.second) tallies[truth].hits = count;
  }
  Json classes = Json::array();
  double sum = 0;
  int present = 0;
  for (const auto& [samples, hits] : tallies) {
    const double top1 =
        static_cast<double>(hits) / static_cast<double>(std::max<std::int64_t>(samples, 1));
    classes.push_back(class_entry(std::ssize(classes), samples, "top1", top1, weights));
    sum += top1;
    present += samples > 0 ? 1 : 0;
  }
  return {{"mean_per_class", sum / std::max(present, 1)},
          {"per_class", classes},
          {"confusions", commonest_confusions(breakdown, weights)}};
}

void print_scores_by_class(const Json& fields) {
  const bool has_top1 = fields.contains("mean_per_class");
  const char* const score = has_top1 ? "top1" : "ap";
  fmt::print("\n{:>6} {:>8} {:>7}  class\n", "label", "samples", score);
  for (const Json& row : fields.at("per_class")) {
    fmt::print("{:>6} {:>8} {:>7}  {}\n", row.at("label").dump(), row.at("samples").dump(),
               row.at(score).is_null() ? "-" : fmt::format("{:.4f}", row.at(score).get<double>()),
               printable(row.at("class").get<std::string>()));
  }
  if (!has_top1) return;
  fmt::print("{:>15} {:7.4f}  over the classes that have samples\n", "mean",
             fields.at("mean_per_class").get<double>());
  if (!fields.at("confusions").empty()) fmt::print("\nthe commonest confusions:\n");
  for (const Json& row : fields.at("confusions")) {
    fmt::print("{:>6}  {} taken for {}\n", row.at("samples").dump(),
               printable(row.at("truth").get<std::string>()),
               printable(row.at("guess").get<std::string>()));
  }
}

void write_mistakes(const loop::Breakdown& breakdown, const OpenedWeights& weights,
                    const Path& csv) {
  std::string rows;
  for (const auto& [key, path, truth, guess, confidence] : breakdown.mistakes) {
    rows += fmt::format("{},{},{},{},{:.4f}\n", metrics::csv_field(key), metrics::csv_field(path),
                        metrics::csv_field(names_of(truth, weights)),
                        metrics::csv_field(names_of(guess, weights)), confidence);
  }
  // Without a byte-order mark, Excel does not take the file for UTF-8.
  const bool is_ascii = std::ranges::all_of(bytes_of(rows), [](auto byte) { return byte < 0x80; });
  if (csv.has_parent_path()) make_folders(csv.parent_path());
  write_atomically(csv, bytes_of(fmt::format("{}key,path,truth,guess,confidence\n{}",
                                             is_ascii ? "" : "\uFEFF", rows)));
  log::info("wrote {} to {}", count_of(std::ssize(breakdown.mistakes), "mistake"), csv.string());
}

}  // namespace tarmill::trainer::commands
