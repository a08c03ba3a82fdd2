#pragma once

#include <memory>

#include "common/base/json.h"
#include "common/stream/batch_source.h"
#include "trainer/group/group.h"
#include "trainer/settings/train_settings.h"

namespace tarmill {

/// One rank's part in `tarmill eval`.
class Scoring {
 public:
  /// Loads the checkpoint, or a run folder's newest. `settings` and `val` must outlive it.
  Scoring(const Path& weights, const TrainSettings& settings, const DatasetInfo& val,
          Device device);

  /// `samples`, `top1`, `top5` and `loss`. It starts again if a rank is lost.
  [[nodiscard]] Json run(Group& group, BatchSource& source);

 private:
  const TrainSettings& settings_;
  const DatasetInfo& val_;
  std::unique_ptr<Engine> engine_;
};

}  // namespace tarmill
