#include "common/shards/sample_set.h"

#include <algorithm>
#include <bit>
#include <utility>

namespace tarmill::shards {
namespace {

std::vector<std::uint64_t> words_of(const std::vector<bool>& members) {
  std::vector<std::uint64_t> words((members.size() + 63) / 64);
  for (std::size_t i = 0; i < members.size(); ++i) {
    if (members[i]) words[i / 64] |= std::uint64_t{1} << (i % 64);
  }
  return words;
}

}  // namespace

SampleSet::SampleSet(const std::vector<bool>& members) : SampleSet(words_of(members)) {}

SampleSet::SampleSet(std::vector<std::uint64_t> words) : words_(std::move(words)) {
  ranks_.reserve((words_.size() + kBlockWords - 1) / kBlockWords);
  for (std::size_t i = 0; i < words_.size(); ++i) {
    if (i % kBlockWords == 0) ranks_.push_back(size_);
    size_ += static_cast<std::uint32_t>(std::popcount(words_[i]));
  }
}

std::size_t SampleSet::operator[](std::int64_t rank) const {
  const auto block = std::ranges::upper_bound(ranks_, rank) - 1;
  auto to_skip = static_cast<int>(rank - *block);
  std::size_t i = static_cast<std::size_t>(block - ranks_.begin()) * kBlockWords;
  for (; std::popcount(words_[i]) <= to_skip; ++i) to_skip -= std::popcount(words_[i]);
  std::uint64_t word = words_[i];
  for (; to_skip > 0; --to_skip) word &= word - 1;
  return 64 * i + static_cast<std::size_t>(std::countr_zero(word));
}

}  // namespace tarmill::shards
