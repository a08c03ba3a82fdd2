#pragma once

#include <optional>

#include "loader/read/encoded_batch.h"

namespace tarmill::loader::outputs {

/// A member of a sample: where to read it, and what was read.
class StoredMember {
 public:
  /// The member of `sample` that `choice` prefers; empty if it has none.
  [[nodiscard]] static std::optional<StoredMember> find(const read::EncodedSample& sample,
                                                        const shards::FieldChoice& choice = {});
  /// Like `find`, for a member that every usable sample has.
  [[nodiscard]] static StoredMember required(const read::EncodedSample& sample,
                                             const shards::FieldChoice& choice = {}) {
    return {sample.stored.shard, *sample.stored.find(choice), sample.number};
  }
  /// The image of another sample than a position's own.
  [[nodiscard]] static StoredMember image_of(const shards::Dataset& dataset, std::int64_t number);

  [[nodiscard]] const shards::MemberRecord& record() const { return *record_; }
  [[nodiscard]] const std::string& field() const { return shard_->index.field_of(*record_); }

  /// Has the member read, unless it is over `limit` bytes.
  void want(read::EncodedSample& encoded, std::uint64_t limit) const;
  /// Has the member and its seek table read.
  void want_as_image(read::EncodedSample& encoded) const;

  /// The member's stored bytes. Throws `DataError`, which names no file, if they are over
  /// `limit` or do not match their checksum.
  [[nodiscard]] ByteView stored(const read::EncodedSample& encoded, std::uint64_t limit) const;
  /// Like `stored`, but a gzipped member is decompressed into `unpacked`.
  [[nodiscard]] ByteView content(const read::EncodedSample& encoded, std::uint64_t limit,
                                 Bytes& unpacked) const;
  /// The member's seek table; empty unless a sound one was read.
  [[nodiscard]] ByteView seek_table(const read::EncodedSample& encoded) const;

 private:
  StoredMember(std::shared_ptr<const shards::Shard> shard, const shards::MemberRecord& record,
               std::int64_t number)
      : shard_(std::move(shard)), record_(&record), number_(number) {}

  [[nodiscard]] read::Location location() const;
  [[nodiscard]] read::Location seek_table_location() const;

  std::shared_ptr<const shards::Shard> shard_;
  const shards::MemberRecord* record_;
  std::int64_t number_;
};

/// The usual size of the member that `choice` prefers, judged by a few samples.
[[nodiscard]] std::size_t usual_size(const shards::Dataset& dataset,
                                     const shards::FieldChoice& choice);

}  // namespace tarmill::loader::outputs
