#include "common/shards/selected_shard.h"

#include <fmt/ranges.h>

#include <utility>

namespace tarmill::shards {

void Skipped::add(const Skipped& later) {
  if (counts.empty()) {
    first_key = later.first_key;
    first_shard = later.first_shard;
  }
  for (const auto& [reason, count] : later.counts) counts[reason] += count;
}

std::string Skipped::counts_in_words() const {
  std::vector<std::string> words;
  words.reserve(counts.size());
  for (const auto& [reason, count] : counts) words.push_back(fmt::format("{} {}", count, reason));
  return fmt::to_string(fmt::join(words, ", "));
}

std::string Skipped::description() const {
  return fmt::format("samples are skipped ({}), the first being '{}' in {}", counts_in_words(),
                     first_key, first_shard);
}

SelectedShard::SelectedShard(std::shared_ptr<const Shard> shard, const Needs& needs,
                             LabelRules rules)
    : shard_(std::move(shard)) {
  const ShardIndex& index = shard_->index;
  const std::string& name = shard_->object->name();
  const auto skip = [&](std::string_view key, const std::string& reason) {
    if (skipped_.counts.empty()) skipped_ = {.first_key = std::string(key), .first_shard = name};
    ++skipped_.counts[reason];
  };
  for (const auto& [key, reason] : index.skipped) skip(key, reason);
  size_ = std::ssize(index.samples);
  if (!index.lists_all_members) return;  // Narrowing has made this very selection.

  require_whole_samples(name, index, needs);
  std::vector<std::uint32_t> usable;
  for (std::uint32_t i = 0; i < index.samples.size(); ++i) {
    if (const auto reason = why_unusable(index, i, needs, rules)) {
      skip(index.key(i), *reason);
    } else {
      usable.push_back(i);
    }
  }
  size_ = std::ssize(usable);
  if (usable.size() < index.samples.size()) usable_ = std::move(usable);
}

}  // namespace tarmill::shards
