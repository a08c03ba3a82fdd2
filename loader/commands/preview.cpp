#include "loader/commands/preview.h"

#include <fmt/ranges.h>

#include "common/base/atomic_file.h"
#include "common/base/text.h"
#include "loader/commands/contact_sheet.h"
#include "loader/commands/output_values.h"
#include "loader/commands/stream_slice.h"

namespace tarmill::loader::commands {
namespace {

// A sample's values other than images, with text first and in full, and the rest in brief.
std::string caption_for(std::span<const OutputValues> outputs, std::size_t row,
                        const std::vector<std::string>& class_names) {
  constexpr std::size_t kLongestValue = 60;
  std::vector<std::string> texts;
  std::vector<std::string> others;
  for (const OutputValues& values : outputs) {
    const Json value = values.json(row);
    if (value.is_null()) continue;
    if (values.output().form == batch::Form::text) {
      texts.push_back(value.get<std::string>());
      continue;
    }
    others.push_back(
        fmt::format("{} {}", values.output().name, to_text(value).substr(0, kLongestValue)));
    if (values.output().name == "label" && value.is_number_integer() && value >= 0 &&
        value < class_names.size()) {
      others.back() += fmt::format(" ({})", class_names[value.get<std::size_t>()]);
    }
  }
  texts.insert(texts.end(), others.begin(), others.end());
  return fmt::to_string(fmt::join(texts, " | "));
}

}  // namespace

void preview(recipe::Value recipe, const PreviewOptions& options) {
  if (lower_case(options.output.extension().string()) != ".png") {
    throw UsageError("--out {}: the sheet is a PNG. Give a name that ends in .png.",
                     options.output.string());
  }
  const StreamSlice slice(std::move(recipe), options.split, options.from, options.count);
  const auto& class_names = slice.bound_job().stream().dataset().info().class_names;
  ContactSheet sheet;
  std::vector<std::string> captions;
  std::int64_t image_count = 0;
  slice.for_each_batch(options.pipeline, [&](const batch::Batch& batch) {
    std::vector<OutputValues> outputs;
    for (const auto& output : slice.bound_job().outputs())
      outputs.emplace_back(batch, output->description());
    for (std::size_t row = 0; std::cmp_less(row, batch.count()); ++row) {
      std::vector<image::ConstImageView> images;
      for (const OutputValues& values : outputs)
        std::ranges::copy(values.images(row), std::back_inserter(images));
      if (images.empty())
        throw UsageError("data.outputs has no image to draw. To see the outputs, run dump.");
      image_count += std::ssize(images);
      captions.push_back(caption_for(outputs, row, class_names));
      sheet.add(images, slice.has_named_outputs() ? captions.back() : "");
    }
  });
  make_folders(std::filesystem::absolute(options.output).parent_path());
  write_atomically(options.output, sheet.as_png());
  const auto columns = static_cast<std::size_t>(sheet.columns());
  for (std::size_t i = 0; i < captions.size(); ++i)
    fmt::print("row {}, column {}: {}\n", i / columns + 1, i % columns + 1, printable(captions[i]));
  fmt::print("wrote {} to {}\n", count_of(image_count, "image"), options.output.string());
}

}  // namespace tarmill::loader::commands
