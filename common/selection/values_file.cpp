#include "common/selection/values_file.h"

#include <algorithm>
#include <array>
#include <bit>

#include "common/base/hash.h"
#include "common/base/log.h"
#include "common/base/sealed.h"

namespace tarmill::selection {
namespace {

constexpr std::string_view kValuesMagic = "TMILLVAL";
constexpr std::uint32_t kValuesVersion = 1;
constexpr std::uint64_t kMaxValuesFileBytes = 4ULL << 30U;

enum class ValueTag : std::uint8_t { null, no, yes, integer, real, text, opaque };

// Ties the values to the content of the members that they came from.
std::uint64_t hash_of_members(const shards::ShardIndex& index) {
  std::uint64_t hash = index.samples.size();
  for (const shards::MemberRecord& member : index.members)
    hash = hash_bytes(bytes_of<std::uint64_t>(std::array{member.offset, member.checksum}), hash);
  return hash;
}

void put_value(ByteWriter& out, const shards::JsonValue& value) {
  const auto tag = [&](ValueTag one) { out.put<std::uint8_t>(static_cast<std::uint8_t>(one)); };
  if (const auto* const flag = std::get_if<bool>(&value)) {
    tag(*flag ? ValueTag::yes : ValueTag::no);
  } else if (const auto* const whole = std::get_if<std::int64_t>(&value)) {
    tag(ValueTag::integer);
    out.put<std::int64_t>(*whole);
  } else if (const auto* const real = std::get_if<double>(&value)) {
    tag(ValueTag::real);
    out.put<std::uint64_t>(std::bit_cast<std::uint64_t>(*real));
  } else if (const auto* const text = std::get_if<std::string>(&value)) {
    tag(ValueTag::text);
    out.put_text(*text);
  } else {
    tag(std::holds_alternative<std::monostate>(value) ? ValueTag::null : ValueTag::opaque);
  }
}

shards::JsonValue get_value(ByteReader& in) {
  switch (static_cast<ValueTag>(in.get<std::uint8_t>())) {
    case ValueTag::null:
      return {};
    case ValueTag::no:
      return false;
    case ValueTag::yes:
      return true;
    case ValueTag::integer:
      return in.get<std::int64_t>();
    case ValueTag::real:
      return std::bit_cast<double>(in.get<std::uint64_t>());
    case ValueTag::text:
      return std::string(in.get_text());
    case ValueTag::opaque:
      return shards::JsonObject();
  }
  throw DataError("it holds a value of an unknown type");
}

}  // namespace

Bytes encode_values(const Columns& columns, const shards::ShardIndex& index) {
  ByteWriter body;
  body.put<std::uint64_t>(hash_of_members(index));
  for (const auto& [name, column] : columns) {
    ByteWriter values;
    for (const shards::JsonValue& value : column) put_value(values, value);
    body.put_text(name);
    body.put<std::uint64_t>(values.view().size());
    body.append(values.view());
  }
  return sealed(kValuesMagic, kValuesVersion, body.view());
}

Columns decode_values(ByteView bytes, std::span<const ValueName> names,
                      const shards::ShardIndex& index) {
  ByteReader in(unsealed(bytes, kValuesMagic, kValuesVersion, "file of values"));
  if (in.get<std::uint64_t>() != hash_of_members(index))
    throw DataError("it does not match its shard's index");
  Columns columns;
  while (!in.at_end()) {
    const std::string name(in.get_text());
    ByteReader values(in.take(in.get<std::uint64_t>()));
    if (std::ranges::count(names, name, &ValueName::text) == 0) continue;
    Column& column = columns[name];
    column.resize(index.samples.size());
    for (shards::JsonValue& value : column) value = get_value(values);
  }
  return columns;
}

Columns find_stored_values(const std::string& shard, const shards::ShardIndex& index,
                           std::span<const ValueName> names, const shards::ShardAccess& access) {
  for (const std::string& name : shards::places_beside(shard, shards::kValuesExtension, access)) {
    const auto file = shards::find_index_file(name, access);
    if (!file) continue;
    try {
      return decode_values(storage::read_whole(*file, kMaxValuesFileBytes), names, index);
    } catch (const DataError& error) {
      log::warning("{}: not used, because {}. To renew it, run shardtool index --values.",
                   file->name(), error.what());
    }
  }
  return {};
}

}  // namespace tarmill::selection
