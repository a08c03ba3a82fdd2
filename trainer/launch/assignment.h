#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "trainer/distributed/group.h"
#include "trainer/loop/predicting.h"

namespace tarmill::trainer::launch {

/// What a supervisor tells a rank process, on its standard input. Both are the same program, so the
/// encoding need not stay compatible.
struct Assignment {
  enum class Task : std::uint8_t { train, score, predict, reinforce };

  Task task = Task::train;
  std::string recipe;  // YAML, with the defaults.
  /// The outputs that the task takes in place of those of the recipe, as YAML; or empty.
  std::string outputs;
  // Used by `Task::train`.
  std::string from;
  std::vector<std::string> allowed_changes;
  std::string save_prefix;
  // Used by `Task::score`, which scores `model.weights` once for each of these `quantize` values.
  std::vector<std::string> quantizers;
  bool breaks_down = false;
  // Used by `Task::predict`. Each rank writes the part with its number.
  loop::PredictionRequest prediction;
  std::vector<std::string> parts;
  // Used by `Task::reinforce`.
  std::string output;

  std::vector<std::string> loaders;
  std::string keys;
  int threads = 0;  // 0 if the user gave none.
  int default_threads = 1;
  distributed::GroupOptions group;

  /// Whether all ranks end together. If not, each works alone to the end of its own share.
  [[nodiscard]] bool ends_with_group() const { return task == Task::train || task == Task::score; }
};

[[nodiscard]] std::string encode_assignment(const Assignment& assignment);
[[nodiscard]] Assignment decode_assignment(std::string_view bytes);

/// How a rank process ended, in its own words.
struct Outcome {
  ExitStatus status = ExitStatus::done;
  std::string message;
  std::string result;     // The scores as JSON, for the command to print.
  bool may_pass = false;  // The fault may be transient, so the rank is worth restarting.
};

/// A file in memory through which a rank reports to its supervisor. The file outlives the rank, so
/// even a rank that is killed leaves its count of samples seen.
class RankReport {
 public:
  explicit RankReport(File file) : file_(std::move(file)) {}

  void set_samples(std::int64_t samples) const;
  /// Writes `outcome` and ends the process at once. Abandoned threads make an orderly exit unsafe.
  [[noreturn]] void exit_with(const Outcome& outcome) const;

  [[nodiscard]] std::int64_t samples() const;
  /// Empty if the rank has not written a whole outcome.
  [[nodiscard]] std::optional<Outcome> outcome() const;
  [[nodiscard]] const File& file() const { return file_; }

 private:
  File file_;
};

}  // namespace tarmill::trainer::launch
