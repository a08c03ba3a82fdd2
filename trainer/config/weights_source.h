#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <string_view>

#include "common/base/file.h"
#include "common/storage/cache.h"
#include "common/storage/hub_name.h"
#include "common/storage/object.h"

namespace tarmill::trainer::config {

/// Which of a run's weights to take: the newest, the best in evaluation, or the newest EMA.
enum class Which : std::uint8_t { last, best, ema };
inline constexpr std::array<std::string_view, 3> kWhichNames{"last", "best", "ema"};

struct WeightsSource {
  Path path;  // A run folder, a checkpoint, a file of weights, or `hf://OWNER/NAME`.
  Which which = Which::last;
  // For weights on the Hub. The cache may be null.
  std::shared_ptr<storage::Cache> cache;
  storage::StorageOptions storage;

  [[nodiscard]] bool is_on_hub() const { return path.native().starts_with(storage::kHubPrefix); }
};

}  // namespace tarmill::trainer::config
