#include "common/shards/members.h"

#include "common/base/text.h"
#include "common/shards/fields.h"
#include "common/storage/decompress.h"

namespace tarmill::shards {

std::optional<MemberName> split_member_name(std::string_view name) {
  const std::string_view top = name.substr(0, name.find('/'));
  if (top.size() >= 4 && top.starts_with("__") && top.ends_with("__")) return std::nullopt;
  const std::size_t last_part = name.rfind('/') + 1;  // 0 when there is no slash.
  const std::size_t dot = name.find('.', last_part);
  if (dot == std::string_view::npos || dot == last_part) return std::nullopt;
  return MemberName{.key = name.substr(0, dot), .field = lower_case(name.substr(dot + 1))};
}

void throw_members_apart(const std::string& shard, std::string_view key) {
  throw DataError(
      "{}: the members of '{}' are apart, and those of one sample must be neighbours. Repack in "
      "name order, as with tar --sort=name.",
      shard, key);
}

void require_within(std::uint64_t size, std::uint64_t limit) {
  if (size > limit) throw DataError("it is over the limit of {} MiB", limit >> 20U);
}

ByteView content_of(ByteView stored, std::string_view field, std::uint64_t limit, Bytes& unpacked) {
  if (!field.ends_with(kGzipExtension)) return stored;
  return unpacked = storage::gunzip(stored, limit);
}

}  // namespace tarmill::shards
