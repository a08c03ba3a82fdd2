#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "common/selection/value_name.h"
#include "common/shards/json_member.h"
#include "common/shards/shard.h"

/// The values that samples are selected by. A value is null if the sample lacks it, or if its
/// member is malformed. An empty list or object is empty text, and any other is `JsonObject`, as is
/// a text of over `kMaxValueBytes`: of those, only that they are not empty is known.
namespace tarmill::selection {

inline constexpr std::size_t kMaxValueBytes = 4096;

using Column = std::vector<shards::JsonValue>;
/// Columns of all the samples that an index lists, by `ValueName::text`.
using Columns = std::map<std::string, Column>;

/// A scalar as a list of keys would spell it, where 7.0 is "7"; empty for any other value.
[[nodiscard]] std::optional<std::string> spelling_of(const shards::JsonValue& value);

/// A column for each name, for the `samples` of a shard, given in increasing order. Members are
/// read only for names that `stored` lacks. Throws `DataError` if one does not match its checksum.
[[nodiscard]] std::vector<Column> read_values(const shards::Shard& shard,
                                              std::span<const std::size_t> samples,
                                              std::span<const ValueName> names,
                                              std::span<const std::string> class_names,
                                              const Columns& stored, const std::stop_token& stop);

/// Gathers values while a shard is scanned, so that it is read only once.
class ValueCollector {
 public:
  /// The names must be in members, and must outlive this object.
  explicit ValueCollector(std::span<const ValueName> names) : names_(names) {}

  /// Takes the stored bytes of the last member in `index`.
  void add(const shards::ShardIndex& index, ByteView stored);
  [[nodiscard]] Columns finish(const shards::ShardIndex& index) &&;

 private:
  std::span<const ValueName> names_;
  std::map<std::size_t, std::vector<shards::JsonValue>> by_member_;  // A value for each name.
};

}  // namespace tarmill::selection
