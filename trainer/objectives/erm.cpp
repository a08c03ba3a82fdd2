#include "trainer/objectives/objective.h"

namespace tarmill {
namespace {

/// Cross-entropy against the labels.
class Erm final : public Objective {
 public:
  at::Tensor losses(const at::Tensor& logits, const DeviceBatch& batch) override {
    return cross_entropy(logits, batch.labels);
  }
};

}  // namespace

ObjectiveFactory read_erm(const Setting& section) {
  section.declare("{name: erm}", "{label_smoothing: 0}");
  return [] { return std::make_shared<Erm>(); };
}

}  // namespace tarmill
