#include "loader/read/prefetcher.h"

#include <algorithm>
#include <utility>

namespace tarmill::loader::read {
namespace {

// Between the wanted members of neighbouring samples, headers and small members are read too.
constexpr std::uint64_t kMaxGap = 8 << 10;
constexpr std::uint64_t kMaxJoinedRead = 8 << 20;
// A client that has not come back for this long has gone, or is evaluating.
constexpr double kLaneLifeSeconds = 60;
// How many steps in advance reads start, at least, and how many slow storage may add.
constexpr int kShortestLead = 2;
constexpr int kMaxAddedLead = 30;
constexpr int kFirstRead = 2;  // The steps that the first read of a lane serves.

using Part = EncodedSample::Part;

/// A part to read, and where it goes in the buffer.
struct Piece {
  Part* part;
  std::uint64_t buffer_offset = 0;
};

// How many successive micro-batches of a lane hold each other's neighbours.
int run_length(const batch::Job& job, const batch::BatchRequest& request) {
  return request.stride == job.shuffle.width ? job.shuffle.run : 1;
}

bool has_long_reads(const batch::Job& job, const batch::BatchRequest& request) {
  constexpr int kShortestRun = 4;
  return job.split == shards::Split::val || run_length(job, request) >= kShortestRun;
}

void add_unread(EncodedSample& sample, bool in_long_read, std::vector<Piece>& pieces) {
  for (Part& part : sample.parts) {
    if (part.bytes) continue;
    part.bytes.emplace();
    if (part.location.size > 0 && (in_long_read || !part.only_in_long_read))
      pieces.push_back({.part = &part});
  }
}

std::shared_ptr<EncodedBatch> unplanned_batch(const std::shared_ptr<const ReadPlan>& plan,
                                              std::int64_t first, int count) {
  auto batch = std::make_shared<EncodedBatch>(EncodedBatch{.plan = plan});
  batch->samples.reserve(static_cast<std::size_t>(count));
  for (std::int64_t position = first; position < first + count; ++position)
    batch->samples.push_back({.position = position, .number = plan->stream().sample_at(position)});
  return batch;
}

// Sets `sample.stored`. Returns false if its reads are planned already, or if it is in a later
// step and its shard is still being opened.
bool find_stored(EncodedSample& sample, const shards::Dataset& dataset) {
  auto stored = sample.stored.shard ? std::nullopt : dataset.find(sample.number);
  if (!stored) return false;
  sample.stored = *std::move(stored);
  return true;
}

// A run stays in its column from step to step, except in a mix, where it drifts.
std::optional<std::size_t> column_of(std::int64_t number, const EncodedBatch& batch,
                                     std::size_t near) {
  constexpr std::size_t kMaxDrift = 64;
  for (std::size_t drift = 0; drift <= kMaxDrift; ++drift) {
    for (const std::size_t column : {near + drift, near - drift}) {
      if (column < batch.samples.size() && batch.samples[column].number == number) return column;
    }
  }
  return std::nullopt;
}

// One read, which covers one or more pieces.
struct Extent {
  const storage::Object* object;
  std::uint64_t offset;
  std::uint64_t size;
  std::uint64_t buffer_offset;
};

// Lays the pieces out in one buffer, giving neighbours one extent.
std::vector<Extent> join_neighbours(std::vector<Piece>& pieces) {
  std::ranges::sort(pieces, {}, [](const Piece& piece) {
    const Location& location = piece.part->location;
    return std::pair(reinterpret_cast<std::uintptr_t>(location.object), location.offset);
  });
  std::vector<Extent> extents;
  std::int64_t previous = 0;
  for (Piece& piece : pieces) {
    const Location& wanted = piece.part->location;
    const std::uint64_t end = wanted.offset + wanted.size;
    const auto continues = [&](const Extent& last) {
      const std::uint64_t gap = piece.part->number <= previous + 1 ? kMaxGap : 0;
      return wanted.object == last.object && wanted.offset >= last.offset &&
             wanted.offset <= last.offset + last.size + gap && end <= last.offset + kMaxJoinedRead;
    };
    if (extents.empty() || !continues(extents.back())) {
      const std::uint64_t buffer_offset =
          extents.empty() ? 0 : extents.back().buffer_offset + extents.back().size;
      extents.push_back({.object = wanted.object,
                         .offset = wanted.offset,
                         .size = 0,
                         .buffer_offset = buffer_offset});
    }
    Extent& extent = extents.back();
    extent.size = std::max(extent.size, end - extent.offset);
    piece.buffer_offset = extent.buffer_offset + (wanted.offset - extent.offset);
    previous = piece.part->number;
  }
  return extents;
}

/// What must outlive a transfer's reads.
struct ReadMemory {
  Buffer buffer;
  std::shared_ptr<const ReadPlan> plan;
  std::vector<std::shared_ptr<const shards::Shard>> shards;
};

std::vector<std::shared_ptr<const shards::Shard>> shards_of(const std::vector<Piece>& pieces) {
  std::vector<std::shared_ptr<const shards::Shard>> shards;
  for (const Piece& piece : pieces) {
    if (shards.empty() || shards.back() != piece.part->shard) shards.push_back(piece.part->shard);
  }
  return shards;
}

// Starts the reads of `pieces`, which must not be empty.
std::shared_ptr<Reader::Transfer> start_reading(std::vector<Piece>& pieces,
                                                const std::shared_ptr<const ReadPlan>& plan,
                                                const BufferPool& pool, Reader& reader) {
  const std::vector<Extent> extents = join_neighbours(pieces);
  const Buffer buffer = pool.take(extents.back().buffer_offset + extents.back().size);
  for (const auto& [part, buffer_offset] : pieces)
    part->bytes = buffer.bytes.subspan(buffer_offset, part->location.size);
  std::vector<Read> reads;
  reads.reserve(extents.size());
  for (const auto& [object, offset, size, buffer_offset] : extents) {
    reads.push_back(
        {.object = object, .offset = offset, .into = buffer.bytes.subspan(buffer_offset, size)});
  }
  return reader.start(reads, std::make_shared<ReadMemory>(buffer, plan, shards_of(pieces)));
}

}  // namespace

Prefetcher::Prefetcher(std::size_t memory, int reads_in_flight)
    : pool_(memory), reader_(reads_in_flight) {}

void Prefetcher::fetch(const std::shared_ptr<const ReadPlan>& plan,
                       const batch::BatchRequest& request, Done done) {
  std::erase_if(
      lanes_, [](const auto& lane) { return lane.second.since_use.seconds() > kLaneLifeSeconds; });
  const std::int64_t stride = std::max<std::int64_t>(request.stride, 1);
  const LaneId id{.plan = plan.get(),
                  .count = request.count,
                  .stride = stride,
                  .phase = request.first % stride};
  Lane& lane = lanes_[id];
  lane.since_use.restart();

  if (const auto asked = lane.batches.find(request.first);
      asked != lane.batches.end() && !reader_.are_done(asked->second->transfers))
    lane.late_steps = std::min(lane.late_steps + 1, kMaxAddedLead);

  // A read serves up to `joined` steps, and starts `lead` steps before the first of them. In a new
  // lane both start small and grow, so that its first batch need not wait for a whole run.
  const int affordable = affordable_steps(*plan, request.count);
  const int joined = std::clamp(affordable / 2, 1, run_length(plan->stream().job(), request));
  // Slow storage gets a longer lead, unless that could push a group of shards out of the cache.
  const int for_latency =
      plan->stream().job().shuffle.shards > 0 ? 0 : std::min(lane.late_steps, affordable / 4);
  const int for_long_reads = std::min(joined / 2, lane.steps + kShortestLead);
  const int lead = std::min(affordable - 1, std::max(for_long_reads, kShortestLead + for_latency));
  const auto following = static_cast<int>(std::min<std::int64_t>(
      request.following, (plan->stream().end() - request.first - request.count) / stride));
  for (int step = 0; step <= std::min(lead, following); ++step) {
    const int served = std::min(joined, std::max(lane.steps + step, kFirstRead));
    plan_reads(lane, plan,
               {.first = request.first + step * stride,
                .count = request.count,
                .following = std::min(served - 1, following - step),
                .stride = stride});
  }
  lane.steps = std::min(lane.steps + 1, batch::kMaxRunLength);

  const std::shared_ptr<EncodedBatch> batch =
      std::move(lane.batches.extract(request.first).mapped());
  // Drop the steps that were passed over, or that lie beyond reach since the client went back.
  const std::int64_t reach = request.first + std::int64_t{2} * batch::kMaxRunLength * stride;
  std::erase_if(lane.batches, [&](const auto& entry) {
    return entry.first < request.first || entry.first > reach;
  });
  if (lane.batches.empty()) lanes_.erase(id);
  reader_.when_done(batch->transfers, [batch, done = std::move(done)](std::exception_ptr failure) {
    done(batch, std::move(failure));
  });
}

void Prefetcher::fetch_rest(const std::shared_ptr<EncodedBatch>& batch, const Done& done) {
  std::vector<std::shared_ptr<Reader::Transfer>> started;
  try {
    std::vector<Piece> pieces;
    for (EncodedSample& sample : batch->samples) add_unread(sample, /*in_long_read=*/false, pieces);
    if (!pieces.empty()) {
      started.push_back(start_reading(pieces, batch->plan, pool_, reader_));
      batch->transfers.push_back(started.back());
    }
  } catch (...) {
    done(batch, std::current_exception());
    return;
  }
  reader_.when_done(started,
                    [batch, done](std::exception_ptr failure) { done(batch, std::move(failure)); });
}

// How many of a lane's micro-batches fit in its share of the memory; at least the one asked for.
int Prefetcher::affordable_steps(const ReadPlan& plan, int count) const {
  const std::uint64_t sample_bytes = plan.stored_bytes() + kMaxGap / 4;
  const std::size_t free = pool_.budget() - std::min(pool_.in_use(), pool_.budget());
  const std::size_t room = std::min(pool_.budget() / lanes_.size(), 2 * free);
  return static_cast<int>(
      std::clamp<std::uint64_t>(room / (sample_bytes * static_cast<std::uint64_t>(count)), 1,
                                std::uint64_t{2} * batch::kMaxRunLength));
}

// Starts the reads that `request` still lacks, each stretched over the samples that follow it both
// in the dataset and in the lane's next `request.following` steps.
void Prefetcher::plan_reads(Lane& lane, const std::shared_ptr<const ReadPlan>& plan,
                            const batch::BatchRequest& request) {
  std::vector<EncodedBatch*> steps;
  const auto batch_in = [&](std::size_t step) -> EncodedBatch& {
    if (step == steps.size()) {
      const std::int64_t first = request.first + std::ssize(steps) * request.stride;
      auto& batch = lane.batches[first];
      if (!batch) batch = unplanned_batch(plan, first, request.count);
      steps.push_back(batch.get());
    }
    return *steps[step];
  };

  std::vector<Piece> pieces;
  std::size_t steps_served = 0;
  std::vector<EncodedSample*> run;
  for (std::size_t first_column = 0; std::cmp_less(first_column, request.count); ++first_column) {
    run.clear();
    std::optional column = first_column;
    while (column && find_stored(batch_in(run.size()).samples[*column], plan->stream().dataset())) {
      run.push_back(&batch_in(run.size()).samples[*column]);
      if (std::ssize(run) > request.following) break;
      column = column_of(run.back()->number + 1, batch_in(run.size()), *column);
    }
    const bool is_long =
        has_long_reads(plan->stream().job(), request) && (run.size() > 1 || column);
    for (EncodedSample* const sample : run) {
      plan->locate(*sample);
      add_unread(*sample, is_long, pieces);
    }
    steps_served = std::max(steps_served, run.size());
  }
  if (pieces.empty()) return;

  const auto transfer = start_reading(pieces, plan, pool_, reader_);
  for (std::size_t step = 0; step < steps_served; ++step)
    steps[step]->transfers.push_back(transfer);
}

}  // namespace tarmill::loader::read
