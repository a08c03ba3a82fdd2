#include "loader/outputs/registry.h"

#include <fmt/ranges.h>

#include <array>
#include <ranges>

#include "common/recipe/json_value.h"
#include "loader/outputs/kinds.h"
#include "loader/outputs/reinforcement.h"

namespace tarmill::loader::outputs {
namespace {

constexpr std::size_t kMaxOutputs = 64;
constexpr std::size_t kMaxOutputsBytes = 32'000;  // A job must fit in a request.

struct OutputKind {
  std::string_view name;
  std::unique_ptr<Output> (*make)(const OutputSpec& spec);
};

constexpr auto kOutputKinds = std::to_array<OutputKind>({
    {"image", make_image_output},
    {"label", make_label_output},
    {"int", make_int_output},
    {"float", make_float_output},
    {"text", make_text_output},
    {"json", make_json_output},
    {"bytes", make_bytes_output},
    {"array", make_array_output},
    {"crop", make_crop_output},
    {"size", make_size_output},
});

std::unique_ptr<Output> make_output(const OutputSpec& spec) {
  if (spec.options.is("key")) return make_key_output(spec);
  if (spec.options.is("path")) return make_path_output(spec);
  if (spec.options.is("source")) return make_source_output(spec);
  for (const OutputKind& kind : kOutputKinds) {
    if (spec.options.value().find(kind.name) != nullptr) return kind.make(spec);
  }
  spec.options.expected(fmt::format(
      "key, path, source, or a kind and its field, such as {{text: txt}}. The kinds are {}",
      fmt::join(kOutputKinds | std::views::transform(&OutputKind::name), ", ")));
}

Outputs named_outputs(const batch::Job& job) {
  recipe::Value tree = job.outputs;
  const recipe::Setting setting(tree, "outputs");
  const std::vector<recipe::Setting> entries = setting.entries();
  if (entries.empty() || entries.size() > kMaxOutputs ||
      to_text(recipe::json_from(tree)).size() > kMaxOutputsBytes) {
    setting.expected(
        fmt::format("1 to {} outputs, in at most {} bytes", kMaxOutputs, kMaxOutputsBytes));
  }
  Outputs outputs;
  for (const recipe::Setting& entry : entries) {
    const std::string& name = entry.value().key;
    outputs.push_back(make_output({.name = name,
                                   .field = batch::output_field(name),
                                   .options = entry,
                                   .siblings = entries,
                                   .job = job}));
  }
  return outputs;
}

std::unique_ptr<Output> default_output(const batch::Job& job, const std::string& kind,
                                       std::string_view field) {
  recipe::Value options;
  options.put(kind, recipe::Value::scalar("auto"));
  return make_output(
      {.name = kind, .field = std::string(field), .options = recipe::Setting(options), .job = job});
}

}  // namespace

Outputs make_outputs(const batch::Job& job, std::shared_ptr<const reinforcement::SetMixture> sets) {
  if (!job.outputs.is_null()) return named_outputs(job);
  Outputs outputs;
  if (job.views.count > 0) {
    outputs.push_back(make_new_views_output(job));
  } else if (sets) {
    outputs.push_back(make_replay_output(job, std::move(sets)));
  } else {
    outputs.push_back(default_output(job, "image", batch::Batch::kImages));
  }
  outputs.push_back(default_output(job, "label", batch::Batch::kLabels));
  return outputs;
}

shards::Needs needs_of(const recipe::Value& outputs) {
  shards::Needs needs;
  for (const auto& output : make_outputs({.outputs = outputs})) output->add_needs(needs);
  return needs;
}

}  // namespace tarmill::loader::outputs
