#pragma once

#include <cstdint>
#include <limits>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "common/shards/sample_set.h"
#include "common/shards/shard.h"

namespace tarmill::shards {

/// One sample of a dataset. It keeps its shard open, and is valid as long as the dataset is.
struct SampleRef {
  static constexpr std::size_t kMissing = std::numeric_limits<std::size_t>::max();

  std::shared_ptr<const Shard> shard;
  /// The index among all the samples that the shard's index lists, or `kMissing`.
  std::size_t index_in_shard = kMissing;
  /// What each stored label becomes where classes are joined by name; else empty.
  std::span<const std::int32_t> new_labels;

  /// Whether a published count promised this sample, and the shard does not have it.
  [[nodiscard]] bool is_missing() const { return index_in_shard == kMissing; }
  [[nodiscard]] std::string_view key() const {
    return is_missing() ? "(missing)" : shard->index.key(index_in_shard);
  }
  /// The label `auto`; negative if the sample has none.
  [[nodiscard]] std::int32_t label() const {
    if (is_missing()) return SampleRecord::kNoLabel;
    const std::int32_t stored = shard->index.samples[index_in_shard].label;
    if (stored < 0 || new_labels.empty()) return stored;
    return std::cmp_less(stored, new_labels.size()) ? new_labels[static_cast<std::size_t>(stored)]
                                                    : SampleRecord::kBadLabel;
  }
  /// See `ShardIndex::find`.
  [[nodiscard]] const MemberRecord* find(const FieldChoice& choice = {}) const {
    return is_missing() ? nullptr : shard->index.find(index_in_shard, choice);
  }
  [[nodiscard]] const std::string& shard_name() const { return shard->object->name(); }
};

/// The samples that lack what is needed.
struct Skipped {
  std::map<std::string, std::int64_t> counts;  // By reason.
  std::string first_key;
  std::string first_shard;

  void add(const Skipped& later);
  /// The counts as text, such as "2 no_label, 1 no_image"; empty if none was skipped.
  [[nodiscard]] std::string counts_in_words() const;
  /// A clause for a message. Requires that a sample was skipped.
  [[nodiscard]] std::string description() const;
};

/// The samples of an open shard that have what is needed, numbered from 0. Immutable.
class SelectedShard {
 public:
  /// If `chosen` is given, only those are taken, by their numbers among the usable samples. Throws
  /// as `require_whole_samples` does.
  SelectedShard(std::shared_ptr<const Shard> shard, const Needs& needs, LabelRules rules,
                const SampleSet* chosen = nullptr);

  [[nodiscard]] const Shard& shard() const { return *shard_; }
  /// Whether the samples were chosen, so that having none is no fault.
  [[nodiscard]] bool is_selection() const { return is_selection_; }
  [[nodiscard]] const Skipped& skipped() const { return skipped_; }
  [[nodiscard]] std::int64_t size() const { return size_; }
  /// The bytes of the members that the needs name: of all samples, and of the largest.
  [[nodiscard]] std::uint64_t needed_bytes() const { return needed_bytes_; }
  [[nodiscard]] std::uint64_t most_needed_bytes() const { return most_needed_bytes_; }

  /// A sample's index among all that the shard's index lists. Requires `number < size()`.
  [[nodiscard]] std::size_t index_of(std::int64_t number) const {
    return taken_ ? (*taken_)[number] : static_cast<std::size_t>(number);
  }
  /// A number from `size()` on gives a missing sample.
  [[nodiscard]] SampleRef operator[](std::int64_t number) const {
    return {.shard = shard_,
            .index_in_shard = number < size_ ? index_of(number) : SampleRef::kMissing};
  }

 private:
  std::shared_ptr<const Shard> shard_;
  bool is_selection_;
  std::optional<SampleSet> taken_;  // Empty if all samples are.
  std::int64_t size_ = 0;
  std::uint64_t needed_bytes_ = 0;
  std::uint64_t most_needed_bytes_ = 0;
  Skipped skipped_;
};

}  // namespace tarmill::shards
