#include "trainer/checkpoint/teachers.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "common/base/hash.h"
#include "trainer/checkpoint/checkpoint_directory.h"
#include "trainer/checkpoint/stored_model.h"

namespace tarmill::trainer::checkpoint {
namespace {

std::vector<config::WeightsSource> runs_in(const config::WeightsSource& source) {
  const auto is_run = [](const Path& path) {
    return is_folder(CheckpointDirectory(path).folder());
  };
  std::vector<config::WeightsSource> runs;
  if (is_folder(source.path) && !is_run(source.path)) {
    for (const Path& entry : list_folder(source.path)) {
      if (is_run(entry)) runs.push_back({.path = entry, .which = source.which});
    }
  }
  return runs.empty() ? std::vector{source} : runs;
}

runners::TrainedModel teacher_from(const config::TeacherConfig& given,
                                   const config::WeightsSource& source, runners::ModelConfig model,
                                   int classes) {
  StoredModel stored = load_stored_model(source);
  std::vector<image::Size> sizes;
  if (stored.recipe && given.model)
    stored.recipe->put("model.name", recipe::Value::scalar(given.model->name));
  if (stored.recipe && stored.recipe->find("model.name") != nullptr) {
    const auto knows = [&](const char* key) { return stored.recipe->find(key) != nullptr; };
    const bool knows_val = knows("augment.val");
    const bool knows_train = knows("augment.train");
    const bool knows_normalization = knows("augment.normalize");
    const engine::EngineConfig own = config::read_config(*stored.recipe).engine;
    const augment::Normalization students = std::exchange(model, own.model).normalization;
    if (!knows_normalization) model.normalization = students;
    if (knows_val) sizes = own.sizes.val;
    if (sizes.empty() && knows_train) sizes = own.sizes.train;
  } else if (!given.model) {
    throw UsageError(
        "{}: these weights do not name their model. Give this teacher as "
        "{{weights: FILE, model: NAME}}.",
        stored.file.string());
  }
  if (model.is_multi_label)
    throw UsageError("{}: was trained on lists of labels, and cannot teach.", stored.file.string());
  runners::TrainedModel teacher = stored.as(model, classes);
  if (!sizes.empty()) teacher.size = sizes.back();
  return teacher;
}

void require_classes(const runners::TrainedModel& teacher, int classes,
                     const std::vector<std::string>& names) {
  if (teacher.model.classes != classes) {
    throw UsageError(
        "{}: this teacher has {} classes, and the student has {}. Train a teacher on "
        "these shards.",
        teacher.source, teacher.model.classes, classes);
  }
  const auto [theirs, ours] = std::ranges::mismatch(teacher.class_names, names);
  if (theirs != teacher.class_names.end() && ours != names.end()) {
    throw UsageError(
        "{}: this teacher's class {} is '{}', and the student's is '{}'. Train a "
        "teacher on these shards.",
        teacher.source, ours - names.begin(), *theirs, *ours);
  }
}

}  // namespace

std::vector<runners::TrainedModel> load_teachers(const config::TrainConfig& config,
                                                 const shards::DatasetInfo& train) {
  const runners::ModelConfig& student = config.engine.model;
  const int classes = student.classes > 0 ? student.classes : train.classes();
  std::vector<runners::TrainedModel> teachers;
  const auto add = [&](const config::TeacherConfig& given, runners::TrainedModel teacher) {
    if (given.size) teacher.size = given.size;
    if (given.normalization) teacher.model.normalization = *given.normalization;
    require_classes(teacher, classes, train.class_names);
    teachers.push_back(std::move(teacher));
  };
  for (const config::TeacherConfig& given : config.teachers) {
    runners::ModelConfig model{.choice = given.model.value_or(runners::ModelChoice{}),
                               .normalization = student.normalization};
    if (given.weights) {
      for (const config::WeightsSource& run : runs_in(*given.weights)) {
        add(given, teacher_from(given, run, model, classes));
      }
    } else {
      model.classes = runners::describe_model(model.choice).classes.value_or(classes);
      add(given, {.source = model.choice.name, .model = model});
    }
  }
  return teachers;
}

std::uint64_t fingerprint_of(const runners::TrainedModel& teacher) {
  constexpr std::uint64_t kMaxModelFile = std::uint64_t{64} << 30U;
  const auto& [choice, classes, quantizer, normalization, is_multi_label] = teacher.model;
  const image::Size size = teacher.size.value_or(image::Size{});
  const std::string use = fmt::format(
      "{} {} {} {} {}{}", size.height, size.width, normalization.mean, normalization.deviation,
      quantizer ? quantizer->kind.name : "", quantizer ? quantizer->bits : 0);
  const std::uint64_t weights =
      teacher.weights ? hash_bytes(teacher.weights->data())
                      : hash_bytes(File::for_reading(choice.name).read_all(kMaxModelFile));
  return hash_bytes(bytes_of(use), weights);
}

}  // namespace tarmill::trainer::checkpoint
