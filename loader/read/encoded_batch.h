#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "loader/read/reader.h"
#include "loader/read/sample_stream.h"

namespace tarmill::loader::read {

/// A range of bytes in storage.
struct Location {
  const storage::Object* object = nullptr;
  std::uint64_t offset = 0;
  std::uint32_t size = 0;

  bool operator==(const Location&) const = default;
};

/// The stored bytes that one position needs, before decoding.
struct EncodedSample {
  struct Part {
    Location location;
    std::shared_ptr<const shards::Shard> shard;  // Keeps the location's object open.
    std::int64_t number = 0;  // The sample that it belongs to, which may be a mixing partner.
    bool only_in_long_read = false;  // Whether it is worth less than a request of its own.
    std::optional<ByteView> bytes;   // Set once its read has started.
  };

  std::int64_t position = 0;
  std::int64_t number = 0;   // The number in the dataset.
  shards::SampleRef stored;  // Has no shard until the sample's reads are planned.
  std::vector<Part> parts;

  /// Asks for `part` to be read, unless that has been asked already.
  void want(const Part& part);
  /// The bytes that were read from `location`; none if they were not asked for, or not worth it.
  [[nodiscard]] ByteView bytes_at(const Location& location) const;
};

/// What a job reads for each position. Any thread may call it.
class ReadPlan {
 public:
  virtual ~ReadPlan() = default;

  [[nodiscard]] virtual const SampleStream& stream() const = 0;
  /// The bytes read for one position, on average, not counting headers.
  [[nodiscard]] virtual std::size_t stored_bytes() const = 0;
  /// Asks for the parts of a sample that has its position, number and `stored`.
  virtual void locate(EncodedSample& sample) const = 0;
};

struct EncodedBatch {
  std::shared_ptr<const ReadPlan> plan;
  std::vector<EncodedSample> samples;
  std::vector<std::shared_ptr<Reader::Transfer>> transfers;  // The owners of the bytes.
};

}  // namespace tarmill::loader::read
