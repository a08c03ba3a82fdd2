#include "trainer/objectives/objective.h"

namespace tarmill::trainer::objectives {
namespace {

struct BceOptions {
  double smoothing;
  std::optional<double> target_threshold;
  double pos_weight;
  bool sums_classes;
};

/// Binary cross-entropy, as timm has it: each class is a question of its own.
class Bce final : public Objective {
 public:
  Bce(int classes, const BceOptions& options) : classes_(classes), options_(options) {}

  runners::LossInputs loss_inputs(const tensor::DeviceBatch& batch) override {
    runners::LossInputs inputs = loss_inputs_from_labels(batch, classes_, options_.smoothing);
    if (options_.target_threshold) inputs.targets.front().gt_(*options_.target_threshold);
    return inputs;
  }

  [[nodiscard]] runners::Losses losses(const at::Tensor& logits,
                                       const runners::Targets& targets) const override {
    const at::Tensor& wanted = targets.front();
    const double scale = options_.sums_classes ? 1 : 1.0 / classes_;
    const at::Tensor positive =
        (wanted * at::log_sigmoid(logits)).sum(1) * (-scale * options_.pos_weight);
    const at::Tensor negative = ((1 - wanted) * at::log_sigmoid(-logits)).sum(1) * -scale;
    return {.total = positive + negative, .metrics = {positive, negative}};
  }

 private:
  int classes_;
  BceOptions options_;
};

}  // namespace

ObjectiveConfig read_bce(const recipe::Setting& section) {
  section.declare(
      "{name: bce, label_smoothing: 0, target_threshold: null, pos_weight: 1, sum_classes: false}");
  const recipe::Setting threshold = section.key("target_threshold");
  const BceOptions options{.smoothing = section.key("label_smoothing").number(0, 1),
                           .target_threshold = threshold.is_null()
                                                   ? std::nullopt
                                                   : std::optional(threshold.number(0, 1)),
                           .pos_weight = section.key("pos_weight").number(0, 1e6),
                           .sums_classes = section.key("sum_classes").boolean()};
  return {.make = [=](int classes,
                      runners::Ensemble&) { return std::make_shared<Bce>(classes, options); },
          .metrics = {"positive_loss", "negative_loss"},
          .takes_label_lists = true};
}

}  // namespace tarmill::trainer::objectives
