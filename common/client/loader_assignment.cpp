#include "common/client/loader_assignment.h"

#include <algorithm>
#include <utility>

namespace tarmill::client {
namespace {

constexpr std::int64_t kMaxTurns = 64;  // Keeps a hint's stride within the protocol's.

// Narrows the prefetch hint to one step in every `turns`.
batch::BatchRequest in_turns(batch::BatchRequest request, std::int64_t turns) {
  request.following /= static_cast<int>(turns);
  request.stride *= turns;
  return request;
}

}  // namespace

LoaderAssignment::LoaderAssignment(const batch::BatchPlan& plan, std::vector<bool> available)
    : plan_(plan),
      available_(std::move(available)),
      loaders_(std::ssize(available_)),
      slots_(std::max<std::int64_t>(plan.stride / plan.micro, 1)),
      turns_(std::clamp<std::int64_t>(loaders_ / slots_, 1, kMaxTurns)) {}

LoaderAssignment::Assigned LoaderAssignment::assign(const batch::BatchRequest& request) const {
  const std::int64_t step = request.first / plan_.stride;
  const std::int64_t lane = step % turns_ * slots_ + request.first / plan_.micro % slots_;
  const std::int64_t home = lane % loaders_;
  if (available_[static_cast<std::size_t>(home)])
    return {.loader = static_cast<std::size_t>(home), .request = in_turns(request, turns_)};

  // A slot moves whole, to keep its long reads. A turn has none to lose, so unless a loader is idle
  // the others share it.
  const bool is_shared = turns_ > 1 && turns_ * slots_ == loaders_;
  const std::int64_t pieces = is_shared ? std::min(loaders_ - 1, kMaxTurns / turns_) : 1;
  return {.loader = substitute_for(home, lane / loaders_ + step / turns_ % pieces),
          .request = in_turns(request, turns_ * pieces)};
}

// The pieces of `home`'s work are dealt round the other loaders, starting with those that have the
// least work of their own. An unavailable one passes its pieces on.
std::size_t LoaderAssignment::substitute_for(std::int64_t home, std::int64_t piece) const {
  const std::int64_t with_more_work = turns_ * slots_ % loaders_;
  const std::int64_t start = with_more_work > 0 ? with_more_work : home;
  std::vector<std::size_t> others;
  for (std::int64_t loader = start; loader < start + loaders_; ++loader) {
    if (loader % loaders_ != home) others.push_back(static_cast<std::size_t>(loader % loaders_));
  }
  std::ranges::rotate(others, others.begin() + piece % std::ssize(others));
  return *std::ranges::find_if(others, [&](std::size_t loader) { return available_[loader]; });
}

int LoaderAssignment::busy_loaders() const {
  return static_cast<int>(
      std::min<std::int64_t>(plan_.per_step * turns_, std::ranges::count(available_, true)));
}

}  // namespace tarmill::client
