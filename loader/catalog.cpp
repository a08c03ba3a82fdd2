#include "loader/catalog.h"

#include <algorithm>

#include "common/base/text.h"

namespace tarmill {

Catalog::Catalog(const DataSettings& data) {
  for (const Split split : kSplits) {
    if (data.shards[split].empty()) continue;
    datasets_[split] = std::make_shared<const Dataset>(
        name_shards(data.shards[split], split, data.access.storage), data.access);
  }
}

std::shared_ptr<const Feed> Catalog::feed(const std::string& job) {
  constexpr std::size_t kMostFeeds = 256;
  const auto known =
      std::ranges::find(feeds_, job, [](const auto& entry) -> auto& { return entry.first; });
  if (known != feeds_.end()) {
    feeds_.splice(feeds_.begin(), feeds_, known);
    return known->second;
  }

  Job decoded = decode_job(job);
  const auto& served = datasets_[decoded.split];
  if (!served || served->info().fingerprint != decoded.fingerprint) {
    throw UsageError(
        "this loader's data.{} is {}, and the job is for {}. Start the loader on the "
        "same shards as the run.",
        name_of(decoded.split),
        served ? "the dataset " + format_hash(served->info().fingerprint) : "not set",
        format_hash(decoded.fingerprint));
  }
  if (decoded.shuffle.shards > 0 && decoded.layout != served->info().layout) {
    throw UsageError(
        "this loader's samples are cut into other shards than the run's, and with "
        "data.shuffle.shards the order depends on that. Start it on the same shards.");
  }
  feeds_.emplace_front(job, std::make_shared<const Feed>(served, std::move(decoded)));
  if (feeds_.size() > kMostFeeds) feeds_.pop_back();
  return feeds_.front().second;
}

}  // namespace tarmill
