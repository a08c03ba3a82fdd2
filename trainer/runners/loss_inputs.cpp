#include "trainer/runners/loss_inputs.h"

#include "trainer/tensor/device_batch.h"

namespace tarmill::trainer::runners {

LossInputs LossInputs::concatenated(const std::vector<LossInputs>& parts) {
  if (parts.size() == 1) return parts.front();
  const auto joined = [&](const auto& piece_of) {
    std::vector<at::Tensor> pieces;
    pieces.reserve(parts.size());
    for (const LossInputs& part : parts) pieces.push_back(std::invoke(piece_of, part));
    return at::cat(pieces);
  };
  const at::Tensor& last = parts.back().images;
  LossInputs whole{.images = joined([&](const LossInputs& part) {
                     return tensor::resized(part.images, last.size(2), last.size(3));
                   }),
                   .weights = joined(&LossInputs::weights),
                   .truth = joined(&LossInputs::truth)};
  for (std::size_t i = 0; i < parts.back().targets.size(); ++i)
    whole.targets.push_back(joined([i](const LossInputs& part) { return part.targets[i]; }));
  return whole;
}

}  // namespace tarmill::trainer::runners
