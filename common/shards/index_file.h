#pragma once

#include "common/shards/index.h"

/// The stored form of an index, which docs/formats.md specifies. A file lists all members, and also
/// holds the narrow index, which is all that the first release wrote or reads.
namespace tarmill::shards {

inline constexpr std::size_t kIndexMagicBytes = 8;
/// Whether `start`, of at most `kIndexMagicBytes`, begins an index, even one that was cut short.
[[nodiscard]] bool starts_like_an_index(ByteView start);

/// Requires that `index` lists all members.
[[nodiscard]] Bytes encode_index(const ShardIndex& index);

/// Reads all but the seek tables. Throws `DataError` if `file` is not a sound index.
[[nodiscard]] ShardIndex read_index(const storage::Object& file);
/// Like `read_index`, for a caller that wants only the labelled images of `fields`. It reads just
/// the narrow index where that is known to have them all.
[[nodiscard]] ShardIndex read_labelled_images(const storage::Object& file, const Fields& fields);

/// A hash of the signature and the stored narrow index. Reinforcement sets keep it.
[[nodiscard]] std::uint64_t narrow_digest(const ShardIndex& index);

}  // namespace tarmill::shards
