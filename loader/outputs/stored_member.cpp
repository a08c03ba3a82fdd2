#include "loader/outputs/stored_member.h"

#include "common/base/hash.h"
#include "common/shards/members.h"
#include "common/shards/seek_tables.h"

namespace tarmill::loader::outputs {

std::optional<StoredMember> StoredMember::find(const read::EncodedSample& sample,
                                               const shards::FieldChoice& choice) {
  const shards::MemberRecord* const record = sample.stored.find(choice);
  if (record == nullptr) return std::nullopt;
  return StoredMember(sample.stored.shard, *record, sample.number);
}

StoredMember StoredMember::image_of(const shards::Dataset& dataset, std::int64_t number) {
  const shards::SampleRef sample = dataset[number];
  return {sample.shard, *sample.find(), number};
}

void StoredMember::want(read::EncodedSample& encoded, std::uint64_t limit) const {
  if (record_->size <= limit)
    encoded.want({.location = location(), .shard = shard_, .number = number_});
}

void StoredMember::want_as_image(read::EncodedSample& encoded) const {
  want(encoded, shards::kMaxMemberBytes);
  if (record_->seek_table_size == 0 || !shard_->seek_tables) return;
  // A request for each remote table would cost more than the table saves.
  encoded.want({.location = seek_table_location(),
                .shard = shard_,
                .number = number_,
                .only_in_long_read = shard_->has_remote_seek_tables});
}

ByteView StoredMember::stored(const read::EncodedSample& encoded, std::uint64_t limit) const {
  shards::require_within(record_->size, limit);
  const ByteView bytes = encoded.bytes_at(location());
  if (record_->checksum != 0 && hash_bytes(bytes) != record_->checksum) {
    throw DataError(
        "its bytes do not match the checksum in the index: copy the shard again, or run shardtool "
        "index if "
        "it was changed on purpose");
  }
  return bytes;
}

ByteView StoredMember::content(const read::EncodedSample& encoded, std::uint64_t limit,
                               Bytes& unpacked) const {
  return shards::content_of(stored(encoded, limit), field(), limit, unpacked);
}

ByteView StoredMember::seek_table(const read::EncodedSample& encoded) const {
  return shards::checked_seek_table(encoded.bytes_at(seek_table_location()), record_->checksum);
}

read::Location StoredMember::location() const {
  return {.object = shard_->object.get(), .offset = record_->offset, .size = record_->size};
}

read::Location StoredMember::seek_table_location() const {
  return {.object = shard_->seek_tables.get(),
          .offset = shard_->index.seek_tables_start + record_->seek_table_start,
          .size = record_->seek_table_size};
}

std::size_t usual_size(const shards::Dataset& dataset, const shards::FieldChoice& choice) {
  // The median, since the server accounts apart for a batch's rare huge members.
  std::vector<std::size_t> sizes;
  for (const shards::SampleRef& example : dataset.examples()) {
    const shards::MemberRecord* const member = example.find(choice);
    sizes.push_back(member != nullptr && member->size <= shards::kMaxMemberBytes ? member->size
                                                                                 : 0);
  }
  std::ranges::sort(sizes);
  return sizes[sizes.size() / 2];
}

}  // namespace tarmill::loader::outputs
