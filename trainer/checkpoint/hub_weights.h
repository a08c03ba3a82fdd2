#pragma once

#include "trainer/checkpoint/weights_description.h"

/// `hf://OWNER/NAME[@REVISION]`: a model on the Hugging Face Hub, fetched through the cache.
namespace tarmill::trainer::checkpoint {

/// Describes the weights by timm's `config.json`. Weights of any other library are bare.
[[nodiscard]] WeightsDescription describe_hub_weights(const config::WeightsSource& source);

[[nodiscard]] weights::Snapshot read_hub_weights(const config::WeightsSource& source);

}  // namespace tarmill::trainer::checkpoint
