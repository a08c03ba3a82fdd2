#include "loader/outputs/member_source.h"

#include "common/base/text.h"

namespace tarmill::loader::outputs {
namespace {

shards::FieldChoice parse_choice(const recipe::Setting& setting, std::string_view text) {
  try {
    return shards::FieldChoice::parse(text);
  } catch (const UsageError& error) {
    setting.refuse(fmt::format("{}.", error.what()));
  }
}

}  // namespace

shards::FieldChoice read_field_choice(const recipe::Setting& setting) {
  if (setting.text().find(':') != std::string::npos)
    setting.expected("a whole field, with no name inside JSON");
  return parse_choice(setting, setting.text());
}

MemberSource::MemberSource(const recipe::Setting& options, std::string_view kind, Rules rules,
                           std::string_view further_keys)
    : rules_(rules), has_default_(options.value().find("default") != nullptr) {
  options.declare(fmt::format("{{{}: null, default: null, {}}}", kind, further_keys));
  const recipe::Setting setting = options.key(kind);
  const std::string_view text = setting.text();
  const std::size_t colon = text.find(':');
  if (colon == std::string_view::npos || !rules.takes_json_name) {
    choice_ = read_field_choice(setting);
    return;
  }
  choice_ = parse_choice(setting, text.substr(0, colon));
  json_name_ = text.substr(colon + 1);
  if (json_name_->empty()) setting.expected("a name after the colon, such as json:score");
}

void MemberSource::locate(read::EncodedSample& sample) const {
  if (const auto member = StoredMember::find(sample, choice_)) member->want(sample, rules_.limit);
}

std::optional<shards::JsonValue> MemberSource::value_in(ByteView content) const {
  if (!json_name_) return std::string(without_byte_order_mark(text_of(content)));
  shards::JsonValue value = shards::find_in_json(text_of(content), *json_name_);
  if (std::holds_alternative<std::monostate>(value)) return std::nullopt;
  return value;
}

void MemberSource::throw_wrong_value(const shards::JsonValue& value,
                                     std::string_view wanted) const {
  constexpr std::size_t kMaxShown = 40;
  const auto* const text = std::get_if<std::string>(&value);
  const std::string found = text != nullptr
                                ? fmt::format("'{}'", printable(text->substr(0, kMaxShown)))
                                : std::string(shards::type_of(value));
  throw DataError("has {}{}, and not {}", found,
                  json_name_ ? fmt::format(" as '{}'", *json_name_) : "", wanted);
}

ByteView MemberSource::content(const StoredMember& member, const Row& row,
                               Workspace& workspace) const {
  try {
    return rules_.keeps_named_gzip && choice_.names(member.field())
               ? member.stored(*row.encoded, rules_.limit)
               : member.content(*row.encoded, rules_.limit, workspace.unpacked);
  } catch (const DataError& error) {
    throw BadMember("its {} cannot be read: {}", member.field(), error.what());
  }
}

}  // namespace tarmill::loader::outputs
