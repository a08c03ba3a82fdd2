#include "trainer/checkpoint/bad_samples.h"

#include <algorithm>
#include <cmath>

#include "common/base/hash.h"

namespace tarmill::trainer::checkpoint {

bool BadSamples::add(std::int64_t sample) {
  const bool is_new =
      by_hash_.emplace(hash_bytes(bytes_of<std::int64_t>({&sample, 1})), sample).second;
  if (by_hash_.size() > kCapacity + 1) by_hash_.erase(std::prev(by_hash_.end()));
  return is_new && by_hash_.size() <= kCapacity;
}

std::int64_t BadSamples::count() const {
  if (by_hash_.size() <= kCapacity) return std::ssize(by_hash_);
  const double share_of_hashes = std::ldexp(static_cast<double>(by_hash_.rbegin()->first), -64);
  return std::max<std::int64_t>(std::llround(kCapacity / share_of_hashes), std::ssize(by_hash_));
}

std::vector<std::int64_t> BadSamples::kept() const {
  std::vector<std::int64_t> samples;
  samples.reserve(by_hash_.size());
  for (const auto& [hash, sample] : by_hash_) samples.push_back(sample);
  std::ranges::sort(samples);
  return samples;
}

}  // namespace tarmill::trainer::checkpoint
