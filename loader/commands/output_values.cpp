#include "loader/commands/output_values.h"

#include "common/base/text.h"
#include "common/shards/json_member.h"

namespace tarmill::loader::commands {

OutputValues::OutputValues(const batch::Batch& batch, outputs::Output::Description output)
    : output_(std::move(output)),
      field_(batch[output_.field]),
      count_(static_cast<std::size_t>(batch.count())) {
  if (is_list(output_.form)) items_ = batch::list_in(batch, output_.field);
}

std::size_t OutputValues::views() const {
  return output_.has_views ? static_cast<std::size_t>(field_.shape.front()) : 1;
}

std::vector<image::ConstImageView> OutputValues::images(std::size_t row) const {
  if (output_.form != batch::Form::images) return {};
  const auto sides = std::span(field_.shape).last(3);
  const image::Size size{.height = static_cast<int>(sides[0]), .width = static_cast<int>(sides[1])};
  std::vector<image::ConstImageView> images;
  images.reserve(views());
  for (std::size_t view = 0; view < views(); ++view) {
    images.push_back(image::ConstImageView::dense(
        &field_.bytes[(view * count_ + row) * size.bytes()], image::Box::whole(size)));
  }
  return images;
}

Json OutputValues::json(std::size_t row) const {
  if (output_.form == batch::Form::numbers) return numbers(row);
  const auto bytes = item(row);
  if (!bytes) return nullptr;
  if (output_.form == batch::Form::bytes) return {{"bytes", bytes->size()}};
  if (output_.form == batch::Form::arrays) return {{"shape", batch::shape_of_array_item(*bytes)}};
  if (output_.form == batch::Form::text) return text_of(*bytes);
  return Json::parse(shards::with_null_for_non_finite(text_of(*bytes)));
}

Json OutputValues::numbers(std::size_t row) const {
  if (field_.dtype == DType::f32) {
    // By way of its shortest text, 0.1f is written as 0.1.
    const auto number = parse_number(fmt::to_string(field_.values<float>()[row]));
    return number ? Json(*number) : Json();
  }
  const auto all = field_.values<std::int64_t>();
  if (field_.shape.size() == 1) return all[row];
  const auto width = static_cast<std::size_t>(field_.shape.back());
  Json by_view = Json::array();
  for (std::size_t view = 0; view < views(); ++view) {
    const auto numbers = all.subspan((view * count_ + row) * width, width);
    by_view.push_back(std::vector(numbers.begin(), numbers.end()));
  }
  return output_.has_views ? by_view : by_view.front();
}

}  // namespace tarmill::loader::commands
