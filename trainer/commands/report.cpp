#include "trainer/commands/report.h"

#include <memory>

#include "common/base/atomic_file.h"
#include "common/base/text.h"
#include "trainer/commands/status.h"
#include "trainer/metrics/page.h"
#include "trainer/mirror/mirror.h"
#include "trainer/mirror/reader.h"

namespace tarmill::trainer::commands {
namespace {

constexpr std::size_t kMaxRunsOnAPage = 100;

bool is_mirror(const Path& word) { return mirror::Mirror::is_named_by(word); }

bool is_run(const Path& folder) {
  return path_exists(metrics::events_in(folder)) || is_mirror(folder);
}

// The folder that `word` names. Accepts what a shell's completion leaves: a trailing slash, or the
// path of the event log.
Path folder_named(const Path& word) {
  if (is_mirror(word)) return word;
  if (!path_exists(word)) throw UsageError("{}: there is no such run folder.", word.string());
  if (word.filename() == metrics::events_in(""))
    return word.has_parent_path() ? word.parent_path() : ".";
  return word.has_filename() ? word : word.parent_path();
}

void add_runs(const Path& folder, int levels_below, std::vector<Path>& runs) {
  if (is_run(folder)) {
    runs.push_back(folder);
  } else if (levels_below > 0 && is_folder(folder)) {
    for (const Path& entry : list_folder(folder)) add_runs(entry, levels_below - 1, runs);
  }
}

// A folder of runs stands for all of them. A sweep has a folder of them for each grid.
std::vector<Path> runs_in_folder(const Path& folder) {
  std::vector<Path> found;
  add_runs(folder, /*levels_below=*/2, found);
  if (found.empty()) {
    throw UsageError(
        "{} is not a run folder: it has no events.jsonl. Name the folder that tarmill train was "
        "given as run=FOLDER, once it has started.",
        folder.string());
  }
  return found;
}

std::vector<Path> runs_named(const std::vector<Path>& words) {
  std::vector<Path> runs;
  for (const Path& word : words)
    std::ranges::move(runs_in_folder(folder_named(word)), back_inserter(runs));
  if (runs.size() > kMaxRunsOnAPage) {
    throw UsageError("a page holds {} runs at most, and these are {}. Name fewer.", kMaxRunsOnAPage,
                     runs.size());
  }
  return runs;
}

struct ReportCommand {
  std::vector<Path> runs;
  Path out;
  std::string axis = "samples";

  [[nodiscard]] ExitStatus run() const {
    recipe::Value word = recipe::Value::scalar(axis);
    const auto abscissa = static_cast<metrics::Abscissa::Kind>(
        recipe::Setting(word, "--axis").choice(metrics::Abscissa::kNames));
    const auto folders = runs_named(runs);
    const bool has_home = runs.size() == 1 && !is_mirror(runs[0]);
    const Path default_page = metrics::page_in(has_home ? folder_named(runs[0]) : "");
    const Path page = out.empty() ? default_page : out;
    // The extension is checked so that a slip cannot replace a run's own files.
    if (const auto extension = lower_case(page.extension().native());
        extension != ".html" && extension != ".htm") {
      throw UsageError("--out {}: expected a file name that ends in .html.", page.string());
    }
    std::vector<metrics::History> histories;
    std::ranges::transform(folders, std::back_inserter(histories), mirror::inspect_run);
    if (page.has_parent_path()) make_folders(page.parent_path());
    write_atomically(page, bytes_of(metrics::report_page(histories, abscissa)));
    fmt::print("{}\n", page.string());
    return ExitStatus::done;
  }
};

struct StatusCommand {
  Path folder;
  bool json = false;

  [[nodiscard]] ExitStatus run() const {
    const Path named = folder_named(folder);
    if (!is_run(named)) {
      throw UsageError("{}: is a folder of runs. Name one, such as {}.", named.string(),
                       runs_in_folder(named).front().string());
    }
    print_status(named, json);
    return ExitStatus::done;
  }
};

}  // namespace

void define_report_commands(cli::Program& program) {
  auto [status_app, status] = program.command<StatusCommand>(
      "status", "Say whether a run is alive, where it is and who is in it", "runs/resnet20");
  status_app.add_option("RUN", status.folder, "A run folder, or its mirror")->required();
  status_app.add_flag("--json", status.json, "Print a JSON object");

  auto [report_app, report] =
      program.command<ReportCommand>("report", "Draw the curves of runs on one HTML page",
                                     "runs/resnet20 runs/resnet56 --out both.html");
  report_app.add_option("RUN", report.runs, "Run folders, mirrors, or folders of them")->required();
  report_app.add_option("--axis", report.axis, "samples, epochs or time")->capture_default_str();
  cli::Program::add_output(report_app, "--out", report.out,
                           "Default: report.html, in RUN if that is one run folder, else here");
}

}  // namespace tarmill::trainer::commands
