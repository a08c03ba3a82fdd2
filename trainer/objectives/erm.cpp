#include "trainer/objectives/objective.h"

namespace tarmill::trainer::objectives {
namespace {

/// Empirical risk minimisation: cross-entropy against the labels.
class Erm final : public Objective {
 public:
  Erm(int classes, double smoothing) : classes_(classes), smoothing_(smoothing) {}

  runners::LossInputs loss_inputs(const tensor::DeviceBatch& batch) override {
    return loss_inputs_from_labels(batch, classes_, smoothing_);
  }

  [[nodiscard]] runners::Losses losses(const at::Tensor& logits,
                                       const runners::Targets& targets) const override {
    return {.total = cross_entropy(logits, targets.front())};
  }

 private:
  int classes_;
  double smoothing_;
};

at::Tensor targets_from_labels(const tensor::DeviceBatch& batch, int classes, double smoothing) {
  const at::TensorOptions floats = batch.weights.options();
  const auto off_value = static_cast<float>(smoothing / classes);
  const auto own_value = static_cast<float>((1 - smoothing) * batch.own_share);
  const at::Tensor targets = at::full({batch.labels.size(0), classes}, off_value, floats);
  const bool are_lists = batch.labels.dim() == 2;
  if (are_lists) {
    targets.add_(batch.labels, own_value);
  } else {
    targets.scatter_(1, batch.labels.unsqueeze(1), off_value + own_value);
  }
  if (const at::Tensor& partners = batch.partner_labels; partners.defined()) {
    targets.add_(
        are_lists ? partners : at::arange(classes, partners.options()).eq(partners.unsqueeze(1)),
        (1 - smoothing) * (1 - batch.own_share));
  }
  return targets;
}

}  // namespace

runners::LossInputs loss_inputs_from_labels(const tensor::DeviceBatch& batch, int classes,
                                            double smoothing) {
  return {.images = batch.images,
          .weights = batch.weights,
          .truth = batch.labels,
          .targets = {targets_from_labels(batch, classes, smoothing)}};
}

ObjectiveConfig read_erm(const recipe::Setting& section) {
  section.declare("{name: erm, label_smoothing: 0}");
  const double smoothing = section.key("label_smoothing").number(0, 1);
  return {.make = [=](int classes,
                      runners::Ensemble&) { return std::make_shared<Erm>(classes, smoothing); },
          .key_beyond_cross_entropy = ""};
}

}  // namespace tarmill::trainer::objectives
