#pragma once

#include <array>
#include <stdexcept>

#include "common/base/hash.h"
#include "common/base/json.h"
#include "common/base/text.h"
#include "common/selection/values_file.h"
#include "common/shards/braces.h"
#include "common/shards/catalogue_file.h"
#include "common/shards/index_file.h"
#include "common/shards/json_array.h"
#include "common/shards/label_text.h"
#include "common/shards/members.h"
#include "common/shards/needs.h"
#include "common/shards/patterns.h"
#include "common/storage/location.h"
#include "common/storage/memory_object.h"

/// Entry points through which fuzzers and seeded tests feed arbitrary bytes to the parsers. Each
/// returns whether the bytes were accepted, and throws `std::logic_error` if an invariant broke.
namespace tarmill {

inline void require(bool holds, const char* invariant) {
  if (!holds) throw std::logic_error(invariant);
}

inline bool take_pattern(ByteView bytes) {
  const std::string text(text_of(bytes));
  (void)shards::pattern_without_secrets(text);
  try {
    for (const std::string& pattern : shards::split_patterns(text)) {
      const auto names = shards::expand_pattern(pattern);
      require(!names.empty() && names.size() <= shards::kMaxShards,
              "a pattern has a bounded count of names");
      (void)storage::filename_of(names.back());
    }
    return true;
  } catch (const UsageError&) {
    return false;
  }
}

// Recomputes an index's checksums, since few mutations leave them right.
inline Bytes with_index_checksums(Bytes bytes) {
  constexpr std::size_t kTable = 36;
  constexpr std::size_t kEntry = 28;
  const auto get = [&](std::size_t at) {
    return ByteReader(ByteView(bytes).subspan(at)).get<std::uint64_t>();
  };
  const auto put = [&](std::size_t at, std::uint64_t value) { std::memcpy(&bytes[at], &value, 8); };
  const std::size_t end = bytes.size() < kTable ? bytes.size() : kTable + bytes[32] * kEntry;
  if (end + 8 > bytes.size()) return bytes;
  for (std::size_t at = kTable; at < end; at += kEntry) {
    const std::uint64_t offset = std::min(get(at + 4), bytes.size());
    put(at + 20,
        hash_bytes(ByteView(bytes).subspan(offset, std::min(get(at + 12), bytes.size() - offset))));
  }
  put(end, hash_bytes(ByteView(bytes).first(end)));
  return bytes;
}

inline bool take_index(ByteView bytes) {
  try {
    const shards::ShardIndex index = shards::read_index(
        storage::MemoryObject("", with_index_checksums({bytes.begin(), bytes.end()})));
    for (std::size_t i = 0; i < index.samples.size(); ++i) {
      for (const shards::MemberRecord& member : index.members_of(i)) {
        require(__uint128_t{member.offset} + member.size <= index.signature.size,
                "members lie in their shard");
      }
      require(index.key(i).size() <= index.keys.size(), "keys lie in their section");
    }
    require(narrowed(index, shards::LabelRules::second).samples.size() <= index.samples.size(),
            "the narrow form has no more samples");
    return true;
  } catch (const DataError&) {
    return false;
  }
}

inline Bytes with_final_checksum(ByteView bytes) {
  ByteWriter sealed;
  sealed.append(bytes.first(bytes.size() - std::min<std::size_t>(bytes.size(), 8)));
  sealed.put<std::uint64_t>(hash_bytes(sealed.view()));
  return std::move(sealed).take();
}

/// The values are for an index of three samples with no members.
inline bool take_values(ByteView bytes) {
  shards::ShardIndex index;
  for (const char* key : {"a", "b", "c"}) index.add_sample(key, 0);
  const std::array names{selection::ValueName::parse("json:a"), selection::ValueName::parse("txt")};
  try {
    for (const auto& [name, column] :
         selection::decode_values(with_final_checksum(bytes), names, index))
      require(column.size() == index.samples.size(), "a column has a value for each sample");
    return true;
  } catch (const DataError&) {
    return false;
  }
}

inline bool take_catalogue(ByteView bytes) {
  try {
    for (const shards::StoredCatalogue& stored :
         shards::decode_catalogues(with_final_checksum(bytes))) {
      const shards::DatasetInfo& info = stored.catalogue.info;
      require(info.samples > 0 && shards::ends_of(info.shards).back() == info.samples,
              "the shards hold all the samples");
    }
    return true;
  } catch (const DataError&) {
    return false;
  }
}

inline bool take_label(ByteView bytes) {
  const std::string_view text = text_of(bytes);
  (void)shards::split_member_name(text);
  const auto plain = shards::parse_label(text);
  require(plain.value_or(0) <= shards::kMaxLabel, "labels are in range");

  const auto json = nlohmann::json::parse(text, nullptr, /*allow_exceptions=*/false);
  std::optional<std::string> expected;
  if (const auto label = json.find("label"); label != json.end()) {
    expected = label->is_number() ? label->dump() : "";
    if (label->is_string()) expected = label->get<std::string>();
  }
  const auto found = shards::label_in_json(text, "label");
  if (found && json.is_discarded()) return true;  // Python's JSON, with NaN.
  require(found.has_value() == expected.has_value() &&
              shards::parse_label(found ? found->text : "") ==
                  shards::parse_label(stripped(expected.value_or(""))),
          "the label is that of a whole parse");
  (void)shards::label_in_member(bytes, "cls", "");
  return plain || expected;
}

inline void require_whole(const shards::NumberArray& array) {
  auto size = static_cast<__uint128_t>(array.item_bytes);
  for (const std::int64_t length : array.shape) size *= static_cast<std::uint64_t>(length);
  require(size == array.data.size() && array.shape.size() <= shards::NumberArray::kMaxRank,
          "an array has the data of its shape");
}

inline bool take_npy(ByteView bytes) {
  try {
    require_whole(shards::parse_npy(bytes));
    return true;
  } catch (const DataError&) {
    return false;
  }
}

inline bool take_json(ByteView bytes) {
  const std::string_view text = text_of(bytes);
  const auto standard = nlohmann::json::parse(shards::with_null_for_non_finite(text), nullptr,
                                              /*allow_exceptions=*/false);
  require((shards::walk_json(text, [](auto&&...) {}) == shards::JsonSyntax::invalid) ==
              standard.is_discarded(),
          "the walk accepts what a whole parse does");
  try {
    const shards::JsonValue value = shards::find_in_json(text, "a");
    if (const auto* const found = std::get_if<std::string>(&value))
      require(standard.contains("a") && standard.at("a") == *found,
              "text is that of a whole parse");
    const auto name = standard.is_object() ? std::optional<std::string>("a.b") : std::nullopt;
    if (const auto array = shards::array_in_json(text, name)) require_whole(*array);
    return true;
  } catch (const DataError&) {
    return false;
  }
}

}  // namespace tarmill
