#include "common/shards/dataset.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <unordered_map>
#include <utility>

#include "common/base/hash.h"
#include "common/base/log.h"
#include "common/base/text.h"
#include "common/shards/field_hint.h"
#include "common/shards/members.h"
#include "common/storage/location.h"

namespace tarmill::shards {
namespace {

/// Takes the labels in dataset order, and says whether equal labels come grouped.
class SortedLabelsTest {
 public:
  void add(std::uint32_t label) {
    if (total_++ > 0 && label == previous_) ++repeats_;
    previous_ = label;
    ++counts_[label];
  }

  [[nodiscard]] bool sorted() const {
    __uint128_t equal_pairs = 0;
    for (const auto& [label, count] : counts_) equal_pairs += __uint128_t{count} * count;
    const auto total = static_cast<double>(total_);
    const double by_chance = static_cast<double>(equal_pairs) / (total * total);
    return static_cast<double>(repeats_) / total > by_chance + (1 - by_chance) / 4;
  }

 private:
  std::unordered_map<std::uint32_t, std::uint64_t> counts_;
  std::uint32_t previous_ = 0;
  std::uint64_t repeats_ = 0;
  std::uint64_t total_ = 0;
};

// Labelled images are known by their image's size, and other samples by that of all their members,
// so that a further output changes the fingerprint only if it changes the samples.
std::uint64_t add_to_fingerprint(std::uint64_t fingerprint, SampleRef sample, bool only_image) {
  std::uint32_t size = 0;
  if (only_image) {
    size = sample.find()->size;
  } else {
    for (const MemberRecord& member : sample.shard->index.members_of(sample.index_in_shard))
      size += member.size;
  }
  const std::array numbers{static_cast<std::uint32_t>(sample.label()), size};
  return hash_bytes(bytes_of<std::uint32_t>(numbers),
                    hash_bytes(bytes_of(sample.key()), fingerprint));
}

std::shared_ptr<const ShardSet> open_shards_for(const Needs& needs, const ShardNames& names,
                                                ShardAccess access) {
  access.members = needs == Needs::labelled_images() ? Members::labelled_images : Members::all;
  return std::make_shared<const ShardSet>(names, access);
}

}  // namespace

Dataset::Dataset(const ShardNames& names, const ShardAccess& access, const Needs& needs)
    : Dataset(open_shards_for(needs, names, access), needs) {}

Dataset::Dataset(std::shared_ptr<const ShardSet> shards, Needs needs)
    : shard_set_(std::move(shards)),
      needs_(std::move(needs)),
      info_{.class_names = shard_set_->class_names(), .shards_signature = shard_set_->signature()} {
  for (const Shard& shard : shard_set_->shards()) select_from(shard);
  if (size() == 0) throw_empty();
  summarise();
  warn_of_gaps();
}

SampleRef Dataset::operator[](std::int64_t number) const {
  const auto i = static_cast<std::size_t>(std::ranges::upper_bound(ends_, number) - ends_.begin());
  return usable_sample(i, number - (i == 0 ? 0 : ends_[i - 1]));
}

SampleRef Dataset::usable_sample(std::size_t shard, std::int64_t number_in_shard) const {
  const auto i = static_cast<std::size_t>(number_in_shard);
  return {.shard = &shards()[shard],
          .index_in_shard = usable_[shard].empty() ? i : usable_[shard][i]};
}

Dataset::Range Dataset::shard_around(std::int64_t number) const {
  const auto end = std::ranges::upper_bound(ends_, number);
  return {.first = end == ends_.begin() ? 0 : end[-1], .end = *end};
}

std::uint64_t Dataset::needed_bytes(SampleRef sample) const {
  std::uint64_t bytes = 0;
  for (const auto* choices : {&needs_.required, &needs_.optional}) {
    for (const FieldChoice& choice : *choices) {
      const MemberRecord* const member = sample.find(choice);
      if (member != nullptr && member->size <= kMaxMemberBytes) bytes += member->size;
    }
  }
  return bytes;
}

std::string Dataset::skipped_in_words() const {
  std::vector<std::string> counts;
  for (const auto& [reason, count] : skipped_)
    counts.push_back(fmt::format("{} {}", count, reason));
  return fmt::to_string(fmt::join(counts, ", "));
}

void Dataset::select_from(const Shard& shard) {
  const ShardIndex& index = shard.index;
  require_whole_samples(shard.object->name(), index, needs_);
  const auto skip = [&](std::string_view key, const std::string& reason) {
    if (skipped_.empty()) first_skipped_ = fmt::format("'{}' in {}", key, shard.object->name());
    ++skipped_[reason];
  };
  for (const auto& [key, reason] : index.skipped) skip(key, reason);
  std::vector<std::uint32_t> usable;
  for (std::uint32_t i = 0; i < index.samples.size(); ++i) {
    if (const auto reason = why_unusable(index, i, needs_, shard_set_->label_rules())) {
      skip(index.key(i), *reason);
    } else {
      usable.push_back(i);
    }
  }
  ends_.push_back(info_.samples += std::ssize(usable));
  usable_.emplace_back();
  if (usable.size() < index.samples.size()) usable_.back() = std::move(usable);
}

void Dataset::summarise() {
  const bool only_images = needs_ == Needs::labelled_images();
  SortedLabelsTest labels;
  std::int64_t number = 0;
  info_.top_label = -1;
  for (std::size_t i = 0; i < ends_.size(); ++i) {
    const std::int64_t first = number;
    for (; number < ends_[i]; ++number) {
      const SampleRef sample = usable_sample(i, number - first);
      info_.fingerprint = add_to_fingerprint(info_.fingerprint, sample, only_images);
      const std::uint64_t bytes = needed_bytes(sample);
      info_.needed_bytes += bytes;
      most_needed_bytes_ = std::max(most_needed_bytes_, bytes);
      if (sample.label() < 0) continue;
      labels.add(static_cast<std::uint32_t>(sample.label()));
      if (sample.label() <= info_.top_label) continue;
      info_.top_label = sample.label();
      info_.top_label_shard = sample.shard_name();
      info_.top_label_key = sample.key();
    }
    info_.shards.push_back({.name = storage::filename_of(shards()[i].object->name()),
                            .samples = number - first,
                            .fingerprint = info_.fingerprint});
  }
  info_.layout = hash_bytes(bytes_of<std::int64_t>(ends_));
  info_.sorted_by_class = info_.top_label >= 0 && labels.sorted();
}

void Dataset::warn_of_gaps() const {
  if (!skipped_.empty()) log::warning("{}.", describe_skipped());
  for (std::size_t i = 0; i < ends_.size(); ++i) {
    if (info_.shards[i].samples == 0)
      log::warning("{}: has no usable sample.", shards()[i].object->name());
  }
}

void Dataset::throw_empty() const {
  throw DataError("{}{}: the dataset is empty{}. {}{}",
                  shards().empty() ? "no shards" : shards().front().object->name(),
                  shards().size() > 1 ? " and the other shards" : "",
                  skipped_.empty() ? "" : ": " + describe_skipped(),
                  needs_ == Needs::labelled_images()
                      ? "By default a sample needs an image and a label with one name, such as "
                        "x.jpg and x.cls; data.fields chooses others."
                      : "A sample needs the member of every output that has no default.",
                  field_hint(shards()));
}

std::string Dataset::describe_skipped() const {
  return fmt::format("samples are skipped ({}), the first being {}", skipped_in_words(),
                     first_skipped_);
}

}  // namespace tarmill::shards
