#pragma once

#include <memory>
#include <span>

#include "common/recipe/setting.h"
#include "loader/outputs/output.h"

/// The kinds of output that users can name. registry.cpp has their table.
namespace tarmill::loader::outputs {

/// One entry of `data.outputs`, and its surroundings.
struct OutputSpec {
  std::string name;
  std::string field;  // In a batch.
  recipe::Setting options;
  std::span<const recipe::Setting> siblings;  // All entries, this one included.
  const batch::Job& job;                      // For its split and its default stages.

  [[nodiscard]] Output::Description description(batch::Form form) const {
    return {.name = name, .field = field, .form = form};
  }
};

[[nodiscard]] std::unique_ptr<Output> make_image_output(const OutputSpec& spec);
[[nodiscard]] std::unique_ptr<Output> make_crop_output(const OutputSpec& spec);
[[nodiscard]] std::unique_ptr<Output> make_size_output(const OutputSpec& spec);
[[nodiscard]] std::unique_ptr<Output> make_label_output(const OutputSpec& spec);
[[nodiscard]] std::unique_ptr<Output> make_int_output(const OutputSpec& spec);
[[nodiscard]] std::unique_ptr<Output> make_float_output(const OutputSpec& spec);
[[nodiscard]] std::unique_ptr<Output> make_text_output(const OutputSpec& spec);
[[nodiscard]] std::unique_ptr<Output> make_json_output(const OutputSpec& spec);
[[nodiscard]] std::unique_ptr<Output> make_bytes_output(const OutputSpec& spec);
[[nodiscard]] std::unique_ptr<Output> make_array_output(const OutputSpec& spec);
[[nodiscard]] std::unique_ptr<Output> make_key_output(const OutputSpec& spec);
[[nodiscard]] std::unique_ptr<Output> make_path_output(const OutputSpec& spec);
[[nodiscard]] std::unique_ptr<Output> make_source_output(const OutputSpec& spec);

}  // namespace tarmill::loader::outputs
