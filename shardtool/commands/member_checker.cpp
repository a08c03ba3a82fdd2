#include "shardtool/commands/member_checker.h"

#include <array>

#include "common/base/json.h"
#include "common/shards/members.h"
#include "common/shards/npy.h"
#include "shardtool/pack/blank_image.h"

namespace tarmill::shardtool::commands {
namespace {

struct MemberFormat {
  std::string_view name;
  std::uint64_t limit;
  void (*parse)(ByteView content);
};

constexpr auto kMemberFormats = std::to_array<MemberFormat>({
    {"txt", shards::kMaxTextBytes,
     [](ByteView content) {
       if (!is_utf8(text_of(content))) throw DataError("is not UTF-8");
     }},
    {"json", shards::kMaxTextBytes,
     [](ByteView content) { shards::walk_valid_json(text_of(content), [](auto&&...) {}); }},
    {"npy", shards::kMaxMemberBytes, [](ByteView content) { (void)shards::parse_npy(content); }},
});

}  // namespace

void MemberChecker::check_image(ByteView content, std::string_view key) {
  const image::Box whole = image::Box::whole(decoder_.open(content));
  const bool is_deep = decoder_.is_deep();
  const image::ConstImageView pixels = decoder_.decode(whole);
  if (const auto reason = pack::why_blank(pixels, decoder_.decode_alpha(), is_deep))
    blank_images_.emplace_back(*reason, key);
}

std::optional<Fault> MemberChecker::check(const shards::ShardIndex& index, std::string_view key,
                                          ByteView stored) {
  const std::string& field = index.field_of(index.members.view().back());
  const bool is_an_image = index.fields.image.precedence(field).has_value();
  const auto fault = [&](std::string detail) {
    return Fault{.key = std::string(key),
                 .reason = is_an_image ? "bad_image" : "bad_member",
                 .detail = std::move(detail)};
  };
  const auto* const format =
      std::ranges::find(kMemberFormats, shards::format_of_field(field), &MemberFormat::name);
  const bool is_parsed = !is_an_image && format != kMemberFormats.end();
  const std::uint64_t limit = is_parsed ? format->limit : shards::kMaxMemberBytes;
  ByteView content;
  try {
    shards::require_within(stored.size(), limit);
    content = shards::content_of(stored, field, limit, unpacked_);
    if (is_an_image) check_image(content, key);
  } catch (const Error& error) {
    return fault(is_an_image ? error.what()
                             : fmt::format("its {} cannot be read: {}", field, error.what()));
  }
  try {
    if (is_parsed) format->parse(content);
  } catch (const DataError& error) {
    return fault(fmt::format("its {} {}", field, error.what()));
  }
  return std::nullopt;
}

}  // namespace tarmill::shardtool::commands
