#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "common/order/sample_order.h"
#include "common/recipe/value.h"
#include "common/shards/split.h"

namespace tarmill::batch {

inline constexpr int kMaxMicroBatch = 1 << 16;
inline constexpr int kMaxGlobalBatch = 1 << 24;
inline constexpr int kMaxRunLength = 1024;

/// Everything that decides the bytes at a position, so that any loader that has the dataset can
/// make any micro-batch of the job. A job names the dataset by fingerprint, never by path.
struct Job {
  shards::Split split = shards::Split::train;
  std::uint64_t fingerprint = 0;
  std::uint64_t layout = 0;  // `DatasetInfo::layout`, if `depends_on_layout()`.
  std::uint64_t seed = 0;
  order::Shuffle shuffle;  // Validation is in stored order, and ignores this.
  recipe::Value stages{.kind = recipe::Value::Kind::list};  // For images with none of their own.
  recipe::Value outputs;      // As `data.outputs`. Null for an image and a label.
  bool replaces_bad = false;  // Whether a bad training sample gives way to another.
  int step = 1;  // Scheduled image sizes change only at positions that are multiples of this.

  /// The reinforcement sets whose stored views replace `stages`, with probability `chance`.
  struct Sets {
    std::uint64_t fingerprint = 0;  // 0 for none.
    double chance = 0;
  } sets;

  /// If `count` is not 0, the job makes new views of the training split in stored order: position p
  /// is view p % count of sample p / count.
  struct Views {
    int count = 0;
    recipe::Value mix{.kind = recipe::Value::Kind::list};
    bool partners_from_any_shard = false;
  } views;

  [[nodiscard]] bool depends_on_layout() const { return shuffle.shards > 0 || views.count > 0; }
};

/// Returns the job as JSON. Equal jobs give equal text.
[[nodiscard]] std::string encode_job(const Job& job);

/// Parses a job, and checks all but `stages` and `outputs`. Throws `UsageError`, also for
/// an unknown key.
[[nodiscard]] Job decode_job(std::string_view text);

}  // namespace tarmill::batch
