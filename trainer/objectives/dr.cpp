#include <array>

#include "common/base/error.h"
#include "trainer/objectives/objective.h"

namespace tarmill::trainer::objectives {
namespace {

/// Dataset reinforcement: the loader replays stored views, with a teacher's stored probabilities.
class Dr final : public Objective {
 public:
  Dr(int classes, bool smooths) : classes_(classes), smooths_(smooths) {}

  runners::LossInputs loss_inputs(const tensor::DeviceBatch& batch) override {
    if (!batch.target_shares.defined()) {
      throw UsageError("the loader sends no stored targets. Start it with the run's recipe.");
    }
    const at::Tensor targets = densified(batch.target_classes, batch.target_shares);
    return {.images = batch.images,
            .weights = batch.weights,
            .truth = targets.argmax(1),
            .targets = {targets}};
  }

  [[nodiscard]] runners::Losses losses(const at::Tensor& logits,
                                       const runners::Targets& targets) const override {
    return {.total = kl_divergence(logits, targets.front())};
  }

 private:
  // Expands the stored top K to all classes. The remaining probability is spread evenly over the
  // other classes, or else the stored ones are rescaled to sum to 1.
  [[nodiscard]] at::Tensor densified(const at::Tensor& classes,
                                     const at::Tensor& probabilities) const {
    at::Tensor dense = at::zeros({probabilities.size(0), classes_}, probabilities.options())
                           .scatter_add_(1, classes, probabilities);
    if (smooths_) {
      const at::Tensor others = dense.eq(0);
      const at::Tensor remainder = (1 - probabilities.sum(1, /*keepdim=*/true)).clamp_min(0);
      dense = dense.where(~others, remainder / others.sum(1, /*keepdim=*/true));
    }
    return dense / dense.sum(1, /*keepdim=*/true).clamp_min(1e-12);
  }

  int classes_;
  bool smooths_;
};

}  // namespace

// The loader reads `sets` and `p`.
ObjectiveConfig read_dr(const recipe::Setting& section) {
  section.declare("{name: dr, sets: null, p: 1, densify: smooth, label_smoothing: 0}");
  const bool smooths =
      section.key("densify").choice(std::array<std::string_view, 2>{"smooth", "zeros"}) == 0;
  return {.make = [=](int classes,
                      runners::Ensemble&) { return std::make_shared<Dr>(classes, smooths); },
          .key_beyond_cross_entropy = "",
          .has_stored_targets = true,
          .warning = section.key("label_smoothing").number(0, 1) > 0
                         ? "objective.label_smoothing has no effect on stored targets"
                         : ""};
}

}  // namespace tarmill::trainer::objectives
