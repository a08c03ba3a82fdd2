#include "common/batch/labelled_batch.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "common/batch/output_fields.h"
#include "common/recipe/yaml.h"

namespace tarmill::batch {
namespace {

// Why `numbers` are not the labels of a sample; empty if they are.
std::string fault_in_labels(std::span<const double> numbers, int classes) {
  const auto is_label = [&](double n) { return n >= 0 && n < classes && n == std::floor(n); };
  if (!std::ranges::all_of(numbers, is_label)) {
    return fmt::format(
        "and the model has {} classes, numbered from 0. Set model.classes, or mend the labels",
        classes);
  }
  const bool may_be_flags =
      classes > 2 && std::ssize(numbers) == classes && std::ranges::max(numbers) <= 1;
  return may_be_flags ? "which may be a flag for each class. Store the numbers of the classes "
                        "that apply, each once"
                      : "";
}

Array label_lists_in(const Batch& batch, int classes) {
  const auto items = list_in(batch, output_field("labels"));
  const auto width = static_cast<std::size_t>(classes);
  std::vector<float> flags(items.size() * width);
  for (std::size_t row = 0; row < items.size(); ++row) {
    const auto& item = items[row];
    if (!item || item->empty()) continue;
    const std::vector<double> labels = numbers_in_array_item(*item);
    if (const std::string fault = fault_in_labels(labels, classes); !fault.empty()) {
      constexpr std::size_t kShown = 10;
      throw UsageError("the sample '{}' has the labels {}{}, {}.", texts_in(batch, "key")[row],
                       std::span(labels).first(std::min(labels.size(), kShown)),
                       labels.size() > kShown ? " and more" : "", fault);
    }
    for (const double label : labels) flags[row * width + static_cast<std::size_t>(label)] = 1;
  }
  return Array::table(DType::f32, std::move(flags), items.size());
}

}  // namespace

recipe::Value TrainerOutputs::value() const {
  recipe::Value outputs = recipe::parse_yaml("{image: {image: auto}, key: key}");
  if (!label_lists.empty()) {
    outputs.put("labels.array", recipe::Value::scalar(label_lists));
    outputs.put("labels.ragged", recipe::Value::scalar("true"));
  } else if (has_label) {
    outputs.put("label.label", recipe::Value::scalar("auto"));
  }
  if (has_paths) outputs.put("path", recipe::Value::scalar("path"));
  return outputs;
}

Batch as_labelled(Batch batch, int classes) {
  for (const auto& [output, field] :
       {std::pair("image", Batch::kImages), std::pair("label", Batch::kLabels)}) {
    if (batch.fields.contains(output_field(output)))
      batch.fields.emplace(field, batch[output_field(output)]);
  }
  if (batch.fields.contains(output_field("labels")))
    batch.fields.emplace(Batch::kLabelLists, label_lists_in(batch, classes));
  return batch;
}

std::vector<std::string> texts_in(const Batch& batch, std::string_view output) {
  std::vector<std::string> texts;
  for (const std::optional<ByteView>& item : list_in(batch, output_field(output)))
    texts.emplace_back(text_of(item.value_or(ByteView())));
  return texts;
}

}  // namespace tarmill::batch
