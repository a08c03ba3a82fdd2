#pragma once

#include <memory>

#include "common/shards/index.h"

/// Seek tables as an index stores them: each follows a checksum of the table and its image.
namespace tarmill::shards {

/// Adds a seek table for the last member of `index`, if that is a JPEG which can have one. This is
/// a `SampleCollector::MemberCallback`.
void add_seek_table(ShardIndex& index, std::string_view key, ByteView stored);

/// Gives the members of `index` the checksums and seek tables that `narrow` has for them.
void adopt_seek_tables(ShardIndex& index, const ShardIndex& narrow);

/// The table in `stored`; empty unless it is whole and was made from an image with this checksum.
[[nodiscard]] ByteView checked_seek_table(ByteView stored, std::uint64_t image_checksum);

/// Wraps an index file for reading seek tables. The tables only save time, so a read that
/// fails gives zeros.
[[nodiscard]] std::unique_ptr<storage::Object> as_seek_table_source(
    std::unique_ptr<storage::Object> index_file);

}  // namespace tarmill::shards
