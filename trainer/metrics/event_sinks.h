#pragma once

#include <functional>
#include <optional>
#include <utility>

#include "common/base/file.h"
#include "trainer/metrics/console.h"
#include "trainer/metrics/tensorboard.h"

namespace tarmill::trainer::metrics {

/// The outputs that follow a run's events as they are written: the console, `metrics.csv` and
/// TensorBoard's file. The run's writer owns this object, and holds the lease whenever it calls.
///
/// The files hold nothing of their own. They are made anew from `events.jsonl` at the first event,
/// so neither voided events nor a killed writer leave a trace in them.
class EventSinks {
 public:
  explicit EventSinks(Path run) : run_(std::move(run)) {}

  /// Passes on `event`, which must already be in `events.jsonl`. A file that cannot be written only
  /// causes a warning, and is rebuilt at the next evaluation.
  void take(const Json& event);

  /// Makes the files anew, after `events.jsonl` has been replaced.
  void refresh();

 private:
  void update(const std::function<void()>& write);
  void rebuild();
  void extend(const Event& event);
  [[nodiscard]] Path csv_path() const { return run_ / "metrics.csv"; }

  Path run_;
  std::optional<TensorBoardFile> tensorboard_;
  bool failed_ = false;
};

}  // namespace tarmill::trainer::metrics
