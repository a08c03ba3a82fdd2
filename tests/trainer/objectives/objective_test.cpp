#include "trainer/objectives/objective.h"

#include "common/recipe/yaml.h"
#include "tests/support/tensors.h"
#include "trainer/runners/ensemble.h"

namespace tarmill::trainer::objectives {
namespace {

std::shared_ptr<Objective> objective_of(const std::string& keys, int classes) {
  static runners::Ensemble no_teachers({}, tensor::DeviceContext({}, tensor::Precision::fp32), {});
  recipe::Value section = recipe::parse_yaml(keys);
  return read_objective(recipe::Setting(section)).make(classes, no_teachers);
}

// The four rows have a remainder, padding, a sum above 1, and all four classes.
at::Tensor densified_by(const std::string& rule) {
  const tensor::DeviceBatch batch{
      .target_classes =
          tensor_of({2, 0, 0, 0, 1, 0, 0, 0, 0, 3, 0, 0, 3, 2, 1, 0}, {4, 4}).to(at::kLong),
      .target_shares = tensor_of({.6, .2, 0, 0, 1, 0, 0, 0, .9, .6, 0, 0, .2, .1, .1, .1}, {4, 4})};
  return objective_of("{name: dr, densify: " + rule + "}", 4)->loss_inputs(batch).targets.at(0);
}

}  // namespace

TEST(StoredTargets, AreDensifiedByEitherRule) {
  EXPECT_TRUE(is_close(densified_by("smooth"),
                       tensor_of({.2, .1, .6, .1, 0, 1, 0, 0, .6, 0, 0, .4, .2, .2, .2, .4}), 0,
                       1e-6));
  EXPECT_TRUE(is_close(densified_by("zeros"),
                       tensor_of({.25, 0, .75, 0, 0, 1, 0, 0, .6, 0, 0, .4, .2, .2, .2, .4}), 0,
                       1e-6));
}

TEST(Bce, MixesSmoothsAndThenThresholdsListsOfLabels) {
  const at::Tensor labels = tensor_of({1, 1, 0, 0, 0, 1, 1, 0}, {2, 4});
  const tensor::DeviceBatch batch{.labels = labels,
                                  .weights = at::ones({2}),
                                  .partner_labels = labels.flip(0),
                                  .own_share = 0.75};
  const auto targets_by = [&](const std::string& keys) {
    return objective_of("{name: bce, " + keys + "}", 4)->loss_inputs(batch).targets.at(0);
  };
  EXPECT_TRUE(is_close(targets_by("label_smoothing: 0.2"),
                       tensor_of({.65, .85, .25, .05, .25, .85, .65, .05}, {2, 4}), 0, 1e-6));
  EXPECT_TRUE(is_close(targets_by("target_threshold: 0.2"),
                       tensor_of({1, 1, 1, 0, 1, 1, 1, 0}, {2, 4}), 0, 0));
}

TEST(Kd, SoftTargetsGiveTheGradientOfTheLoss) {
  at::manual_seed(1);
  const auto loss = objective_of("{name: kd, lambda_cls: 0.3, lambda_kd: 2}", 5);
  const runners::Targets targets{at::randn({3, 5}).softmax(1), at::randn({3, 5}).softmax(1)};
  const at::Tensor logits = at::randn({3, 5}).requires_grad_();
  const at::Tensor logits_copy = logits.detach().clone().requires_grad_();
  loss->losses(logits, targets).total.sum().backward();
  cross_entropy(logits_copy, loss->soft_targets(targets)).sum().backward();
  EXPECT_TRUE(is_close(logits.grad(), logits_copy.grad(), 1e-5, 1e-6));
}

}  // namespace tarmill::trainer::objectives
