#pragma once

#include <span>
#include <string>

#include "common/shards/shard.h"

/// Explanations for users whose samples have labels that are not understood.
namespace tarmill::shards {

[[nodiscard]] LabelClues find_label_clues(const ShardIndex& index);

/// What is wrong with the label among a sample's `members`, which are read from `tar`, and the cure
/// if there is one. It is a clause such as "its label is 'cat', and not a whole number…".
[[nodiscard]] std::string explain_bad_label(const storage::Object& tar, const ShardIndex& index,
                                            std::span<const MemberRecord> members);

/// Sentences, each after a space, on the dotted names among `clues`. Empty if there are none.
[[nodiscard]] std::string dotted_name_advice(const LabelClues& clues);

/// Sentences, each after a space, on the dotted names and bad labels in `shards`. Empty if they
/// have none.
[[nodiscard]] std::string label_advice(std::span<const Shard> shards);

}  // namespace tarmill::shards
