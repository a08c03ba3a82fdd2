#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace tarmill::shards {

/// A set of the samples of one shard, in 1.06 bits for each sample of the shard. Immutable.
class SampleSet {
 public:
  /// Bit i % 64 of word i / 64 says whether sample i is in the set.
  explicit SampleSet(std::vector<std::uint64_t> words);
  explicit SampleSet(const std::vector<bool>& members);

  [[nodiscard]] std::int64_t size() const { return size_; }
  [[nodiscard]] bool contains(std::size_t sample) const {
    return sample / 64 < words_.size() && (words_[sample / 64] >> (sample % 64) & 1U) != 0;
  }
  /// The member with `rank` smaller ones. Requires `rank < size()`.
  [[nodiscard]] std::size_t operator[](std::int64_t rank) const;

  [[nodiscard]] std::span<const std::uint64_t> words() const { return words_; }

 private:
  static constexpr std::size_t kBlockWords = 8;

  std::vector<std::uint64_t> words_;
  std::vector<std::uint32_t> ranks_;  // The number of members before each block of words.
  std::uint32_t size_ = 0;
};

}  // namespace tarmill::shards
