#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "common/base/bytes.h"
#include "common/shards/json_member.h"

namespace tarmill::shards {

/// The limit on a member, stored or gunzipped; and the lower one on a label, text or JSON.
inline constexpr std::uint64_t kMaxMemberBytes = 256ULL << 20U;
inline constexpr std::uint64_t kMaxTextBytes = 16ULL << 20U;
inline constexpr std::int64_t kMaxLabel = (1 << 24) - 1;

/// A member's name, split at the first dot after its last slash.
struct MemberName {
  std::string_view key;
  std::string field;  // In lower case.
};

/// Splits a member's name. Empty for members that belong to no sample: hidden files,
/// `__metadata__`, names with no dot.
[[nodiscard]] std::optional<MemberName> split_member_name(std::string_view name);

/// Throws the `DataError` for a sample whose members are not adjacent in the shard.
[[noreturn]] void throw_members_apart(const std::string& shard, std::string_view key);

/// Throws `DataError`, which names no file, if a member of that size is over `limit` bytes.
void require_within(std::uint64_t size, std::uint64_t limit);

/// The content of a member of that field: `stored` itself, or if it is gzipped a view of
/// `unpacked`. Throws `DataError`, which names no file, if it is damaged or comes to over `limit`
/// bytes.
[[nodiscard]] ByteView content_of(ByteView stored, std::string_view field, std::uint64_t limit,
                                  Bytes& unpacked);

}  // namespace tarmill::shards
