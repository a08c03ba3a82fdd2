#include "trainer/objectives/objective.h"
#include "trainer/runners/ensemble.h"

namespace tarmill::trainer::objectives {
namespace {

struct KdOptions {
  double smoothing;
  double label_weight;
  double teacher_weight;
  double temperature;
  std::optional<image::Size> student_size;
};

// The usual weight is 1, and multiplying by it would cost a launch both forward and backward.
at::Tensor weighted(const at::Tensor& term, double weight) {
  return weight == 1 ? term : term * weight;
}

/// Knowledge distillation: the teachers score the same batch that the student sees.
class Kd final : public Objective {
 public:
  Kd(int classes, runners::Ensemble& teachers, const KdOptions& options)
      : classes_(classes), teachers_(teachers), options_(options) {}

  runners::LossInputs loss_inputs(const tensor::DeviceBatch& batch) override {
    runners::LossInputs result = loss_inputs_from_labels(batch, classes_, options_.smoothing);
    result.targets.push_back(teachers_.log_probabilities(batch.images, options_.temperature).exp());
    if (const auto& size = options_.student_size) {
      result.images = tensor::resized(batch.images, size->height, size->width);
    }
    return result;
  }

  [[nodiscard]] runners::Losses losses(const at::Tensor& logits,
                                       const runners::Targets& targets) const override {
    const double temperature = options_.temperature;
    const at::Tensor label = cross_entropy(logits, targets[0]);
    const at::Tensor label_term = weighted(label, options_.label_weight);
    const at::Tensor teacher =
        kl_divergence(logits / temperature, targets[1]) * (temperature * temperature);
    return {.total = label_term + weighted(teacher, options_.teacher_weight),
            .metrics = {label, teacher}};
  }

  [[nodiscard]] at::Tensor soft_targets(const runners::Targets& targets) const override {
    return weighted(targets[1], options_.teacher_weight).add(targets[0], options_.label_weight);
  }

 private:
  int classes_;
  runners::Ensemble& teachers_;
  KdOptions options_;
};

}  // namespace

ObjectiveConfig read_kd(const recipe::Setting& section) {
  section.declare(
      "{name: kd, teachers: null, temperature: 1, lambda_cls: 0, lambda_kd: 1, label_smoothing: 0,"
      " student_size: null, validate: true}");
  const KdOptions options{.smoothing = section.key("label_smoothing").number(0, 1),
                          .label_weight = section.key("lambda_cls").number(0),
                          .teacher_weight = section.key("lambda_kd").number(0),
                          .temperature = section.key("temperature").number(1e-3, 1e3),
                          .student_size = read_input_size(section.key("student_size"))};
  return {.make =
              [=](int classes, runners::Ensemble& teachers) {
                return std::make_shared<Kd>(classes, teachers, options);
              },
          .metrics = {"label_loss", "teacher_loss"},
          .key_beyond_cross_entropy = options.temperature == 1 ? "" : "temperature",
          .has_teachers = true,
          .validates_teachers = section.key("validate").boolean(),
          .student_size = options.student_size};
}

}  // namespace tarmill::trainer::objectives
