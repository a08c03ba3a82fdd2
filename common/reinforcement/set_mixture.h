#pragma once

#include <deque>
#include <span>
#include <string>

#include "common/reinforcement/reinforcement_set.h"

namespace tarmill::reinforcement {

/// The reinforcement sets of a run, whose views form one pool. Any thread may use it.
class SetMixture {
 public:
  /// One view of an image; or none, if `set` is null.
  struct Pick {
    const ReinforcementSet* set = nullptr;
    int view = 0;
  };

  /// Requires at least one folder. Throws `UsageError` unless all sets have the same classes and
  /// size of view.
  SetMixture(std::span<const std::string> folders, const shards::Dataset& images,
             const shards::ShardAccess& access);

  [[nodiscard]] const std::deque<ReinforcementSet>& sets() const { return sets_; }
  [[nodiscard]] std::uint64_t fingerprint() const { return fingerprint_; }
  [[nodiscard]] int classes() const { return sets_.front().format().classes; }
  [[nodiscard]] image::Size size() const { return sets_.front().format().size; }
  /// The most classes that a view keeps.
  [[nodiscard]] int top() const { return top_; }
  [[nodiscard]] bool has_mixing() const { return has_mixing_; }

  /// With probability `chance`, picks uniformly among an image's views in all sets; otherwise none.
  [[nodiscard]] Pick pick(RngKey key, double chance) const;

 private:
  std::deque<ReinforcementSet> sets_;
  std::uint64_t fingerprint_ = 0;
  std::int64_t views_ = 0;
  int top_ = 0;
  bool has_mixing_ = false;
};

/// Throws `UsageError` if the dataset has several sources, or balance. A set has a file for each
/// shard of one source, and draws its mixing partners evenly.
void require_one_even_source(const shards::DatasetInfo& dataset);

}  // namespace tarmill::reinforcement
