#include "common/shards/selected_shard.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <utility>
#include <vector>

#include "common/shards/members.h"

namespace tarmill::shards {
namespace {

/// Finds the members that some needs name, in sample after sample. Comparing field names is slow,
/// and a sample nearly always has the fields of the one before, so that one's answer is reused.
class NeededMembers {
 public:
  NeededMembers(const ShardIndex& index, const Needs& needs) : index_(index), needs_(needs) {}

  struct Measure {
    std::uint64_t bytes = 0;
    bool are_all_there = false;  // Whether no required member is absent, and none is too large.
  };

  Measure measure(std::size_t sample) {
    const auto members = index_.members_of(sample);
    if (!previous_ ||
        !std::ranges::equal(members, *previous_, {}, &MemberRecord::field, &MemberRecord::field))
      find_places(sample);
    previous_ = members;
    Measure result{.are_all_there = has_required_};
    for (const std::size_t place : places_) {
      const bool fits = members[place].size <= kMaxMemberBytes;
      result.bytes += fits ? members[place].size : 0;
      result.are_all_there = result.are_all_there && fits;
    }
    return result;
  }

 private:
  void find_places(std::size_t sample) {
    const auto add = [&](const FieldChoice& choice) {
      const MemberRecord* const member = index_.find(sample, choice);
      if (member != nullptr)
        places_.push_back(static_cast<std::size_t>(member - index_.members_of(sample).data()));
    };
    places_.clear();
    std::ranges::for_each(needs_.required, add);
    has_required_ = places_.size() == needs_.required.size();
    std::ranges::for_each(needs_.optional, add);
  }

  const ShardIndex& index_;
  const Needs& needs_;
  std::optional<std::span<const MemberRecord>> previous_;
  std::vector<std::size_t> places_;  // Of the needed members, among those of the sample.
  bool has_required_ = false;
};

}  // namespace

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
                             LabelRules rules, const SampleSet* chosen)
    : shard_(std::move(shard)), is_selection_(chosen != nullptr) {
  const ShardIndex& index = shard_->index;
  const std::string& name = shard_->object->name();
  const auto skip = [&](std::string_view key, const std::string& reason) {
    if (skipped_.counts.empty()) skipped_ = {.first_key = std::string(key), .first_shard = name};
    ++skipped_.counts[reason];
  };
  for (const auto& [key, reason] : index.skipped) skip(key, reason);
  require_whole_samples(name, index, needs);

  NeededMembers needed(index, needs);
  std::vector<bool> taken(index.samples.size());
  std::size_t usable = 0;
  for (std::uint32_t i = 0; i < index.samples.size(); ++i) {
    const auto [bytes, are_all_there] = needed.measure(i);
    const SampleRecord& sample = index.samples[i];
    const bool is_ordinary =
        are_all_there && sample.flags == 0 && (sample.label >= 0 || !needs.label);
    if (const auto reason = is_ordinary ? std::nullopt : why_unusable(index, i, needs, rules)) {
      skip(index.key(i), *reason);
      continue;
    }
    if (chosen != nullptr && !chosen->contains(usable++)) continue;
    taken[i] = true;
    ++size_;
    needed_bytes_ += bytes;
    most_needed_bytes_ = std::max(most_needed_bytes_, bytes);
  }
  if (size_ < std::ssize(taken)) taken_.emplace(taken);
}

}  // namespace tarmill::shards
