#include "trainer/loop/contribution.h"

#include <algorithm>

#include "common/base/json.h"
#include "common/batch/labelled_batch.h"

namespace tarmill::trainer::loop {
namespace {

// The labels of a dataset that is numbered by published counts cannot be checked at the start.
void require_known_labels(const batch::Batch& batch, int classes) {
  if (batch.fields.contains(batch::Batch::kLabelLists)) return;
  const std::int64_t top = std::ranges::max(batch[batch::Batch::kLabels].values<std::int64_t>());
  if (top < classes) return;
  throw UsageError(
      "a sample of the batch at position {} has the label {}, and the model has {} classes, "
      "numbered from 0. "
      "shardtool info counts the dataset's classes: set model.classes to that, or mend the labels.",
      batch.first, top, classes);
}

}  // namespace

std::optional<batch::Batch> Contribution::fetch(batch::BatchSource& source,
                                                distributed::Group& group, int classes) {
  try {
    batch::Batch batch = batch::as_labelled(
        group.without_stall_check([&] { return source.next(group.interrupted()); }), classes);
    require_known_labels(batch, classes);
    stats.bad_samples += std::ssize(batch.bad);
    bad.insert(bad.end(), batch.bad.begin(), batch.bad.end());
    return batch;
  } catch (const Cancelled&) {
    stats.unfinished = 1;
    return std::nullopt;
  }
}

std::vector<batch::BadSample> Contribution::all_bad(distributed::Group& group) const {
  std::vector<batch::BadSample> all;
  if (stats.bad_samples == 0) return all;
  Json own = Json::array();
  for (const batch::BadSample& one : bad)
    own.push_back({one.sample, one.shard, one.key, one.reason});
  for (const std::string& text : group.gather(to_text(own))) {
    for (const Json& one : Json::parse(text)) {
      all.push_back(
          {.sample = one.at(0), .shard = one.at(1), .key = one.at(2), .reason = one.at(3)});
    }
  }
  return all;
}

}  // namespace tarmill::trainer::loop
