#pragma once

#include <utility>

#include "common/base/file.h"
#include "trainer/report/console.h"

namespace tarmill {

/// All that follows from a run's events as they are written. The run's writer owns it, and holds
/// the lease whenever it calls.
class RunViews {
 public:
  explicit RunViews(Path run) : run_(std::move(run)) {}

  /// `event` is already in `events.jsonl`.
  void take(const Json& event) { show_event(event); }

 private:
  Path run_;
};

}  // namespace tarmill
