#include "loader/server/served_split.h"

#include <algorithm>

#include "common/base/clock.h"

namespace tarmill::loader::server {
namespace {

template <class T>
bool has_result(const std::shared_future<T>& future) {
  return future.wait_for(Seconds(0)) == std::future_status::ready;
}

}  // namespace

ServedSplit::ServedSplit(shards::ShardNames names, shards::ShardAccess access,
                         const shards::Needs& needs, const shards::OpeningRules& rules)
    : names_(std::move(names)),
      access_(std::move(access)),
      rules_(rules),
      own_(shards::open_dataset(names_, access_, needs, rules_)) {
  rules_.counts = own_->info().is_counted;
  access_.members = shards::Members::all;
  if (!own_->is_lazy() && own_->shard_set()->lists_all_members()) all_members_ = own_->shard_set();
}

bool ServedSplit::is_ready(const shards::Needs& needs) {
  return needs == own_->needs() || has_result(selection(needs).dataset);
}

std::shared_ptr<const shards::Dataset> ServedSplit::dataset(const shards::Needs& needs) {
  if (needs == own_->needs()) return own_;
  try {
    return selection(needs).dataset.get();
  } catch (const DataError&) {
    throw;
  } catch (const Error&) {
    selections_.pop_front();  // Storage or credentials may have recovered by the next request.
    throw;
  }
}

ServedSplit::Selection& ServedSplit::selection(const shards::Needs& needs) {
  constexpr std::size_t kMaxSelections = 16;
  const auto known = std::ranges::find(selections_, needs, &Selection::needs);
  if (known != selections_.end()) {
    selections_.splice(selections_.begin(), selections_, known);
    return selections_.front();
  }
  if (selections_.size() == kMaxSelections) {
    if (!has_result(selections_.back().dataset))
      throw UsageError("the loader is busy with {} other choices of outputs.", kMaxSelections);
    selections_.pop_back();
  }
  const auto select = [this, needs] {
    return own_->is_lazy() ? shards::open_dataset(names_, access_, needs, rules_)
                           : std::make_shared<const shards::Dataset>(with_all_members(), needs);
  };
  return selections_.emplace_front(
      Selection{.needs = needs, .dataset = std::async(std::launch::async, select)});
}

std::shared_ptr<const shards::ShardSet> ServedSplit::with_all_members() {
  const std::scoped_lock lock(opening_);
  if (!all_members_) all_members_ = std::make_shared<const shards::ShardSet>(names_, access_);
  return all_members_;
}

}  // namespace tarmill::loader::server
