#pragma once

#include <list>
#include <memory>
#include <string>
#include <utility>

#include "common/stream/data_settings.h"
#include "loader/feed.h"

namespace tarmill {

/// The datasets that a loader was started with, which are all that it will ever read.
/// One thread uses it.
class Catalog {
 public:
  /// Opens and indexes each split that `data` gives.
  explicit Catalog(const DataSettings& data);

  /// Null if it has no such split.
  [[nodiscard]] const std::shared_ptr<const Dataset>& dataset(Split split) const {
    return datasets_[split];
  }

  /// The feed for an encoded job; the same one while the job is in use.
  /// Throws `UsageError` if the job is wrong or is for another dataset.
  [[nodiscard]] std::shared_ptr<const Feed> feed(const std::string& job);

 private:
  PerSplit<std::shared_ptr<const Dataset>> datasets_;
  std::list<std::pair<std::string, std::shared_ptr<const Feed>>> feeds_;  // Latest used first.
};

}  // namespace tarmill
