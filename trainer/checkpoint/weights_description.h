#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "common/base/json.h"
#include "trainer/config/train_config.h"

/// What a file of weights says of its use. docs/formats.md has the format.
namespace tarmill::trainer::checkpoint {

/// The keys without which weights may give wrong answers, and no error.
inline constexpr std::array kKeysOfMeaning{"model.name", "augment.val", "augment.normalize"};

struct WeightsDescription {
  std::optional<recipe::Value> recipe;  // Has some of `kKeysOfMeaning`. Empty for bare weights.
  std::vector<std::string> class_names;
};

/// Describes weights whose recipe is `given`, which has no defaults, and reads as `config`.
[[nodiscard]] Json encode_description(const recipe::Value& given, const config::TrainConfig& config,
                                      const std::vector<std::string>& class_names);

/// Reads what `export` wrote for a file of weights, or timm's config for weights on the Hub.
[[nodiscard]] WeightsDescription describe_weights(const config::WeightsSource& source);

}  // namespace tarmill::trainer::checkpoint
