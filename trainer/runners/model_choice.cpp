#include "trainer/runners/model_choice.h"

#include <algorithm>

#include "common/base/file.h"
#include "common/base/text.h"
#include "trainer/runners/model_file.h"

namespace tarmill::trainer::runners {

ModelChoice read_model_choice(const recipe::Setting& name) {
  const std::string& given = name.text();
  const bool is_package = given.ends_with(".pt2");
  if (is_package || given.ends_with(".pt") || given.ends_with(".pth")) {
    name.set(
        recipe::Value::scalar(std::filesystem::absolute(expand_home(given)).lexically_normal()));
    return {.kind = is_package ? ModelChoice::Kind::compiled : ModelChoice::Kind::script,
            .name = name.text()};
  }
  std::vector<std::string_view> names;
  for (const models::ModelKind& kind : models::native_models()) {
    if (kind.name == given) return {.name = given, .native = &kind};
    names.push_back(kind.name);
  }
  const bool is_word =
      std::ranges::all_of(given, [](char c) { return is_alphanumeric(c) || is_among(c, "._-:/"); });
  name.refuse(fmt::format(
      "'{}' is not among the models that tarmill models lists.{} Any other model "
      "of torchvision or timm trains as model.name=model.pt, after: python -m tarmill.model_file "
      "{} model.pt --classes N",
      given, did_you_mean(given, names), is_word ? given : "NAME"));
}

void check_sizes(const ModelChoice& choice, std::span<const image::Size> sizes,
                 shards::Split split) {
  for (const image::Size size : sizes) {
    const std::string why = choice.native == nullptr ? "" : choice.native->size_error(size);
    if (!why.empty()) throw UsageError("augment.{}: {}.", name_of(split), why);
  }
}

ModelFacts describe_model(const ModelChoice& choice) {
  if (choice.native != nullptr) return {.head = std::string(choice.native->head)};
  return ModelFile(choice).facts();
}

}  // namespace tarmill::trainer::runners
