#include "common/shards/field_hint.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <set>

#include "common/base/json.h"

namespace tarmill::shards {
namespace {

constexpr std::size_t kMaxFieldsShown = 16;

std::string_view output_kind_for(std::string_view field) {
  constexpr auto kKinds =
      std::to_array<std::pair<std::string_view, std::string_view>>({{"cls", "label"},
                                                                    {"class", "label"},
                                                                    {"txt", "text"},
                                                                    {"text", "text"},
                                                                    {"json", "json"},
                                                                    {"npy", "array"}});
  if (FieldChoice().precedence(field)) return "image";
  const auto* const known =
      std::ranges::find(kKinds, format_of_field(field), [](const auto& row) { return row.first; });
  return known == kKinds.end() ? "bytes" : known->second;
}

}  // namespace

std::string outputs_for_fields(std::span<const std::string> fields) {
  std::vector<std::string> outputs;
  std::set<std::string_view> names;
  for (const std::string& stored : fields.first(std::min(fields.size(), kMaxFieldsShown))) {
    const std::string_view field = unpacked_field(stored);
    const std::string_view kind = output_kind_for(field);
    // A dataset's images may come in several formats, of which each sample has one.
    const bool is_plain_image = kind == "image" && field == format_of_field(field);
    const std::string_view name = is_plain_image ? kind : field;
    if (!names.insert(name).second) continue;
    outputs.push_back(fmt::format(R"({}: {{"{}": {}}})", to_text(name), kind,
                                  to_text(is_plain_image ? "auto" : field)));
  }
  if (!names.contains("key")) outputs.emplace_back(R"("key": "key")");
  return fmt::format("{{{}}}", fmt::join(outputs, ", "));
}

std::string field_hint(std::span<const Shard> shards) {
  std::set<std::string> all;
  for (const Shard& shard : shards)
    all.insert(shard.index.field_names.begin(), shard.index.field_names.end());
  if (all.empty()) return "";
  const std::vector fields(all.begin(), all.end());
  return fmt::format(
      " The fields here are {}{}. To read them, give tarmill.Loader outputs={}, or set "
      "data.outputs to that for tarmill-loader.{}",
      fmt::join(std::span(fields).first(std::min(fields.size(), kMaxFieldsShown)), ", "),
      fields.size() > kMaxFieldsShown ? " and more" : "", outputs_for_fields(fields),
      std::ranges::count(fields, "json", format_of_field) == 0
          ? ""
          : " To train on lists of labels in JSON, set data.fields.labels to FIELD or FIELD:NAME.");
}

}  // namespace tarmill::shards
