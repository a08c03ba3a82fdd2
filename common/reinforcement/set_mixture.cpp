#include "common/reinforcement/set_mixture.h"

#include "common/base/hash.h"

namespace tarmill::reinforcement {

SetMixture::SetMixture(std::span<const std::string> folders, const shards::Dataset& images,
                       const shards::ShardAccess& access) {
  const auto describe = [](const ReinforcementSet& set) {
    const MemberFormat& format = set.format();
    return fmt::format("{} has {} classes and views of {}x{}", set.name(), format.classes,
                       format.size.width, format.size.height);
  };
  for (const std::string& folder : folders) {
    const ReinforcementSet& set = sets_.emplace_back(folder, images, access);
    const MemberFormat& format = set.format();
    if (format.classes != classes() || format.size != size()) {
      throw UsageError("objective.sets: {}, but {}. Use sets that agree in both.",
                       describe(sets_.front()), describe(set));
    }
    const std::uint64_t own = set.fingerprint();
    fingerprint_ = hash_bytes(bytes_of<std::uint64_t>({&own, 1}), fingerprint_);
    views_ += format.views;
    top_ = std::max(top_, format.top);
    has_mixing_ = has_mixing_ || format.layout.has_mixing;
  }
}

SetMixture::Pick SetMixture::pick(RngKey key, double chance) const {
  Random random(key);
  if (random.uniform() >= chance) return {};
  std::int64_t view = random.below(views_);
  auto set = sets_.begin();
  for (; view >= set->format().views; ++set) view -= set->format().views;
  return {.set = &*set, .view = static_cast<int>(view)};
}

void require_one_even_source(const shards::DatasetInfo& dataset) {
  if (dataset.sources.empty() ||
      (dataset.sources.size() == 1 && dataset.sources[0].most_passes == 0))
    return;
  throw UsageError(
      "data.train: reinforcement takes one source, with no balance. To join several, run shardtool "
      "reshard on them.");
}

}  // namespace tarmill::reinforcement
