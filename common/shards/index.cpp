#include "common/shards/index.h"

#include <algorithm>
#include <limits>

#include "common/base/hash.h"

namespace tarmill::shards {

ShardSignature signature_of(const storage::Object& shard) {
  return signature_of(shard, storage::read_start(shard, ShardSignature::kHeadBytes));
}

ShardSignature signature_of(const storage::Object& shard, ByteView head) {
  // The tail is longer because a tar may end in over 10 kB of zeros.
  constexpr std::uint64_t kTail = 16384;
  const std::uint64_t size = shard.identity().size;
  Bytes tail(std::min(size, kTail));
  shard.read(size - tail.size(), tail, {});
  return {.size = size, .probe = hash_bytes(tail, hash_bytes(head))};
}

void ShardIndex::add_sample(std::string_view key, std::int32_t label, std::uint32_t flags) {
  if (keys.size() + key.size() > std::numeric_limits<std::uint32_t>::max()) {
    throw DataError("the keys of one shard may take up to 4 GiB. Use smaller shards.");
  }
  keys.own().insert(keys.own().end(), key.begin(), key.end());
  samples.own().push_back({.key_end = static_cast<std::uint32_t>(keys.size()),
                           .members_end = static_cast<std::uint32_t>(members.size()),
                           .label = label,
                           .flags = flags});
}

std::string_view ShardIndex::key(std::size_t sample) const {
  const std::uint32_t start = sample == 0 ? 0 : samples[sample - 1].key_end;
  return {keys.view().subspan(start).data(), samples[sample].key_end - start};
}

std::span<const MemberRecord> ShardIndex::members_of(std::size_t sample) const {
  const std::uint32_t start = sample == 0 ? 0 : samples[sample - 1].members_end;
  return members.view().subspan(start, samples[sample].members_end - start);
}

const MemberRecord* ShardIndex::find(std::size_t sample, const FieldChoice& choice) const {
  if (!lists_all_members && choice.fields.empty()) return &members[sample];
  const FieldChoice& wanted = choice.fields.empty() ? fields.image : choice;
  const MemberRecord* best = nullptr;
  int best_precedence = std::numeric_limits<int>::max();
  for (const MemberRecord& member : members_of(sample)) {
    const int precedence = wanted.precedence(field_of(member)).value_or(best_precedence);
    if (precedence >= best_precedence) continue;
    best = &member;
    best_precedence = precedence;
  }
  return best;
}

bool ShardIndex::has_seek_tables() const {
  return std::ranges::any_of(members,
                             [](const MemberRecord& member) { return member.seek_table_size > 0; });
}

}  // namespace tarmill::shards
