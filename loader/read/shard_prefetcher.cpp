#include "loader/read/shard_prefetcher.h"

#include <algorithm>
#include <utility>

#include "common/base/open_files.h"

namespace tarmill::loader::read {
namespace {

// A client uses the group that it is in, the next, and for a moment the one before. So this many
// for each source serve several clients at different positions, and a run keeps its groups while it
// evaluates.
constexpr std::size_t kMaxOpenGroups = 16;
constexpr std::size_t kMaxIdleGroups = 6;
constexpr double kIdleSeconds = 30;

// The reader has the first claim on the process's transfers.
std::size_t opening_threads() {
  return static_cast<std::size_t>(std::max(affordable_transfers(128) / 4, 1));
}

std::shared_ptr<const shards::SelectedShard> open_for_reading(const shards::Dataset& dataset,
                                                              std::size_t number,
                                                              const std::stop_token& stop) {
  auto selected = dataset.open(number, stop);
  // Any read of a copied shard fetches all of it, which is better done ahead of its first batch.
  std::uint8_t byte = 0;
  if (selected->shard().is_copied) selected->shard().object->read(0, {&byte, 1}, stop);
  return selected;
}

}  // namespace

ShardPrefetcher::~ShardPrefetcher() {
  for (std::jthread& thread : threads_) thread.request_stop();
}

void ShardPrefetcher::when_open(const std::shared_ptr<const ReadPlan>& plan,
                                const batch::BatchRequest& request, Done done) {
  const std::scoped_lock lock(mutex_);
  const SampleStream& stream = plan->stream();
  if (stream.lazy_sources().empty()) {
    done(nullptr);
    return;
  }
  most_sources_ = std::max(most_sources_, stream.lazy_sources().size());
  Waiter waiter{.plan = plan, .done = std::move(done)};
  for (const std::size_t source : stream.lazy_sources()) {
    const std::int64_t end = stream.draws_before(source, request.first + request.count);
    std::int64_t draw = stream.draws_before(source, request.first);
    for (bool is_first = true; draw < end; draw = waiter.groups.back()->group.end) {
      waiter.groups.push_back(group_at(plan, {.source = source, .number = draw}, Urgency::now));
      if (std::exchange(is_first, false)) close_groups_before(*waiter.groups.back());
    }
    draw = std::max(draw, stream.draws_before(source, request.first + request.stride));
    if (draw < stream.draws_before(source, stream.end()))
      waiter.next.push_back({.source = source, .number = draw});
  }
  waiters_.push_back(std::move(waiter));
  answer_waiters();
}

// Finds the group of `draw`, or starts to open it.
std::shared_ptr<ShardPrefetcher::OpenGroup> ShardPrefetcher::group_at(
    const std::shared_ptr<const ReadPlan>& plan, Draw draw, Urgency urgency) {
  const auto known = std::ranges::find_if(groups_, [&](const auto& open) {
    return open->plan == plan && open->source == draw.source && open->group.first <= draw.number &&
           draw.number < open->group.end;
  });
  std::shared_ptr<OpenGroup> open;
  if (known != groups_.end()) {
    // A group that failed is tried again when a request needs it, and not before.
    if (!(*known)->failure || urgency == Urgency::ahead) open = *known;
    groups_.erase(known);
  }
  if (!open) {
    open = std::make_shared<OpenGroup>(
        OpenGroup{.plan = plan,
                  .source = draw.source,
                  .group = plan->stream().group_at(draw.source, draw.number)});
    for (const std::size_t shard : open->group.shards)
      queue_.insert(urgency == Urgency::now ? queue_.begin() : queue_.end(), {open, shard});
    while (threads_.size() < std::min(queue_.size(), opening_threads()))
      threads_.emplace_back([this](const std::stop_token& stop) { work(stop); });
    queued_.notify_all();
  }
  open->since_use.restart();
  groups_.push_front(open);
  while (groups_.size() > kMaxOpenGroups * most_sources_ ||
         (groups_.size() > kMaxIdleGroups * most_sources_ &&
          groups_.back()->since_use.seconds() > kIdleSeconds)) {
    groups_.pop_back();
  }
  return open;
}

// Ranks cross into a group at slightly different times, so the one just before it stays.
void ShardPrefetcher::close_groups_before(const OpenGroup& current) {
  const auto ending_at = [&](std::int64_t end) {
    return std::ranges::find_if(groups_, [&](const auto& open) {
      return open->plan == current.plan && open->source == current.source && open->group.end == end;
    });
  };
  const auto previous = ending_at(current.group.first);
  if (previous == groups_.end()) return;
  if (const auto older = ending_at((*previous)->group.first); older != groups_.end())
    groups_.erase(older);
}

void ShardPrefetcher::answer_waiters() {
  std::erase_if(waiters_, [&](const Waiter& waiter) {
    const auto failed = std::ranges::find_if(
        waiter.groups, [](const auto& open) { return open->failure != nullptr; });
    if (failed != waiter.groups.end()) {
      waiter.done((*failed)->failure);
      return true;
    }
    if (!std::ranges::all_of(waiter.groups, &OpenGroup::is_open)) return false;
    waiter.done(nullptr);
    // The next groups start only now, so that they take no bandwidth from the first batch.
    for (const Draw& draw : waiter.next) group_at(waiter.plan, draw, Urgency::ahead);
    return true;
  });
}

void ShardPrefetcher::work(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  while (queued_.wait(lock, stop, [&] { return !queue_.empty(); })) {
    const std::shared_ptr<OpenGroup> open = queue_.front().group.lock();
    const std::size_t number = queue_.front().shard;
    queue_.pop_front();
    if (!open || open->failure) continue;

    lock.unlock();
    std::shared_ptr<const shards::SelectedShard> shard;
    std::exception_ptr failure;
    try {
      shard = open_for_reading(open->plan->stream().dataset(), number, stop);
    } catch (...) {
      failure = std::current_exception();
    }
    lock.lock();

    if (stop.stop_requested()) return;
    if (shard) open->shards.push_back(std::move(shard));
    if (!open->failure) open->failure = failure;
    if (open->failure || open->is_open()) answer_waiters();
  }
}

}  // namespace tarmill::loader::read
