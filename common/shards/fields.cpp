#include "common/shards/fields.h"

#include <algorithm>
#include <array>

#include "common/base/error.h"
#include "common/base/text.h"
#include "common/image/extensions.h"

namespace tarmill::shards {
namespace {

constexpr std::string_view kUsualJsonKey = "label";
constexpr auto kUsualLabelFields =
    std::to_array<std::string_view>({"cls", "json", "class", "output.cls"});
constexpr int kLabelFieldsOfRules1 = 2;

// A plain member goes before a compressed one.
int precedence_for(int place, bool is_gzipped) { return 2 * place + (is_gzipped ? 1 : 0); }

std::string checked_field(std::string_view text) {
  if (text.starts_with('.')) text.remove_prefix(1);
  if (unpacked_field(text).empty() || text.find_first_of("/\n") != std::string_view::npos) {
    throw UsageError("expected what follows the first dot of a member's name, such as input.jpg");
  }
  return lower_case(text);
}

std::optional<int> image_precedence(std::string_view field) {
  const auto* const extension =
      std::ranges::find(image::kExtensions, format_of_field(field), &image::Extension::name);
  if (extension == image::kExtensions.end()) return std::nullopt;
  // A plain `png` comes before `left.jpg`.
  const bool has_prefix = unpacked_field(field) != extension->name;
  return precedence_for(extension->precedence + (has_prefix ? int{image::kExtensions.size()} : 0),
                        field.ends_with(kGzipExtension));
}

}  // namespace

std::string_view unpacked_field(std::string_view field) {
  if (field.ends_with(kGzipExtension)) field.remove_suffix(kGzipExtension.size());
  return field;
}

std::string_view format_of_field(std::string_view field) {
  field = unpacked_field(field);
  return field.substr(field.rfind('.') + 1);
}

FieldChoice FieldChoice::parse(std::string_view text) {
  FieldChoice choice;
  for (const std::string_view field : split(text, ";"))
    choice.fields += (choice.fields.empty() ? "" : ";") + checked_field(trimmed(field));
  return choice;
}

std::optional<int> FieldChoice::precedence(std::string_view field) const {
  if (fields.empty()) return image_precedence(field);
  std::string_view rest = fields;
  for (int place = 0; !rest.empty(); ++place) {
    const std::string_view choice = rest.substr(0, rest.find(';'));
    if (choice == field || choice == unpacked_field(field))
      return precedence_for(place, choice != field);
    rest.remove_prefix(std::min(choice.size() + 1, rest.size()));
  }
  return std::nullopt;
}

Fields Fields::parse(std::string_view image, std::string_view label) {
  Fields fields;
  if (image != "auto") {
    const std::string given = FieldChoice::parse(image).fields;
    for (const std::string_view field : split(given, ";"))
      fields.image.fields.append(fields.image.fields.empty() ? "" : ";")
          .append(unpacked_field(field));
  }
  if (label != "auto") {
    const std::size_t colon = std::min(label.find(':'), label.size());
    fields.label = unpacked_field(checked_field(label.substr(0, colon)));
    fields.label += label.substr(colon);
  }
  return fields;
}

std::optional<Fields::LabelSource> Fields::label_source(std::string_view field) const {
  const std::size_t colon = label.find(':');
  const std::string_view chosen = std::string_view(label).substr(0, colon);
  const auto choices =
      label.empty() ? std::span<const std::string_view>(kUsualLabelFields) : std::span(&chosen, 1);
  const auto choice = std::ranges::find(choices, unpacked_field(field));
  if (choice == choices.end()) return std::nullopt;
  const auto place = static_cast<int>(choice - choices.begin());
  LabelSource source{.precedence = precedence_for(place, field.ends_with(kGzipExtension)),
                     .json_key = format_of_field(field) == "json" ? kUsualJsonKey : "",
                     .needs_rules_2 = place >= kLabelFieldsOfRules1};
  if (colon != std::string::npos) source.json_key = std::string_view(label).substr(colon + 1);
  return source;
}

}  // namespace tarmill::shards
