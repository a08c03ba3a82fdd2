#include "loader/read_ahead.h"

#include <algorithm>
#include <utility>

namespace tarmill {
namespace {

// Between the pictures of neighbouring samples lie headers and a label, and little else is read.
constexpr std::uint64_t kLargestGap = 8 << 10;
constexpr std::uint64_t kLargestJoinedRead = 8 << 20;
// A client that has not come back for this long has gone, or is evaluating.
constexpr double kLaneLifeSeconds = 60;

/// Bytes to read for a sample, and the place that waits for them.
struct Piece {
  ByteView* place;
  std::int64_t number;
  const Object* object;
  std::uint64_t offset;
  std::uint32_t size;
  bool is_seek_table = false;
  std::uint64_t at = 0;  // In the buffer.
};

// A request for each table would cost more than the table saves.
bool is_worth_seek_tables(const Shard& shard, const Job& job) {
  constexpr int kShortestRemoteRun = 4;
  return shard.seek_tables && (!shard.has_remote_seek_tables || job.split == Split::val ||
                               job.shuffle.run >= kShortestRemoteRun);
}

void add_pieces(const Feed& feed, EncodedBatch::Sample& place, std::vector<Piece>& pieces) {
  const SampleRef sample = feed.dataset()[place.number];
  const Shard& shard = *sample.shard;
  pieces.push_back({&place.bytes, place.number, shard.object.get(), sample.record().offset,
                    sample.record().size});
  const auto [offset, size] = shard.index.seek_table(sample.place);
  if (size > 0 && is_worth_seek_tables(shard, feed.job())) {
    pieces.push_back(
        {&place.seek_table, place.number, shard.seek_tables.get(), offset, size, true});
  }
}

struct Extent {
  const Object* object;
  std::uint64_t offset;
  std::uint64_t size;
  std::uint64_t at;  // In the buffer.
};

// Lays the pieces out in one buffer, giving neighbours one extent.
std::vector<Extent> join_neighbours(std::vector<Piece>& pieces) {
  std::ranges::sort(
      pieces, {}, [](const Piece& piece) { return std::pair(piece.is_seek_table, piece.number); });
  std::vector<Extent> extents;
  std::int64_t previous = 0;
  for (Piece& piece : pieces) {
    const std::uint64_t end = piece.offset + piece.size;
    const auto continues = [&](const Extent& last) {
      const std::uint64_t gap = piece.number <= previous + 1 ? kLargestGap : 0;
      return piece.object == last.object && piece.offset >= last.offset &&
             piece.offset <= last.offset + last.size + gap &&
             end <= last.offset + kLargestJoinedRead;
    };
    if (extents.empty() || !continues(extents.back())) {
      const std::uint64_t at = extents.empty() ? 0 : extents.back().at + extents.back().size;
      extents.push_back({.object = piece.object, .offset = piece.offset, .size = 0, .at = at});
    }
    Extent& extent = extents.back();
    extent.size = std::max(extent.size, end - extent.offset);
    piece.at = extent.at + (piece.offset - extent.offset);
    previous = piece.number;
  }
  return extents;
}

}  // namespace

ReadAhead::ReadAhead(std::size_t memory, int reads_in_flight)
    : pool_(memory), reader_(reads_in_flight) {}

void ReadAhead::fetch(const std::shared_ptr<const Feed>& feed, const Wanted& wanted, Done done) {
  std::erase_if(lanes_,
                [](const auto& lane) { return lane.second.unused.seconds() > kLaneLifeSeconds; });
  const std::int64_t stride = std::max<std::int64_t>(wanted.stride, 1);
  const LaneId id{
      .feed = feed.get(), .count = wanted.count, .stride = stride, .phase = wanted.first % stride};
  Lane& lane = lanes_[id];
  lane.unused.restart();

  // A read serves up to `joined` steps, and starts `lead` steps before the first of them.
  const int affordable = affordable_steps(*feed, wanted.count);
  const int joined = std::clamp(affordable / 2, 1, feed->job().shuffle.run);
  const int lead = std::min(affordable - 1, std::max(joined / 2, 2));
  const auto following = static_cast<int>(std::min<std::int64_t>(
      wanted.following, (feed->end() - wanted.first - wanted.count) / stride));
  for (int step = 0; step <= std::min(lead, following); ++step) {
    plan_reads(lane, feed,
               {.first = wanted.first + step * stride,
                .count = wanted.count,
                .following = std::min(joined - 1, following - step),
                .stride = stride});
  }

  std::shared_ptr<const EncodedBatch> batch =
      std::move(lane.batches.extract(wanted.first).mapped());
  // Steps that were passed over, or that lie beyond reach since the client went back.
  const std::int64_t reach = wanted.first + std::int64_t{2} * kMaxRunLength * stride;
  std::erase_if(lane.batches, [&](const auto& entry) {
    return entry.first < wanted.first || entry.first > reach;
  });
  if (lane.batches.empty()) lanes_.erase(id);
  reader_.when_done(batch->transfers, [batch, done = std::move(done)](std::exception_ptr failure) {
    done(batch, std::move(failure));
  });
}

// How many of a lane's micro-batches fit in its share of the memory; at least the one asked for.
int ReadAhead::affordable_steps(const Feed& feed, int count) const {
  const DatasetInfo& info = feed.dataset().info();
  const std::uint64_t sample_bytes =
      info.picture_bytes / static_cast<std::uint64_t>(info.samples) + kLargestGap / 4;
  const std::size_t free = pool_.budget() - std::min(pool_.in_use(), pool_.budget());
  const std::size_t room = std::min(pool_.budget() / lanes_.size(), 2 * free);
  return static_cast<int>(
      std::clamp<std::uint64_t>(room / (sample_bytes * static_cast<std::uint64_t>(count)), 1,
                                std::uint64_t{2} * kMaxRunLength));
}

// Starts the reads that `wanted` still lacks, each stretched over the samples that follow it both
// in the shard and in the lane's next `wanted.following` steps.
void ReadAhead::plan_reads(Lane& lane, const std::shared_ptr<const Feed>& feed,
                           const Wanted& wanted) {
  std::vector<EncodedBatch*> steps;
  const auto place_in = [&](std::size_t step, std::size_t column) -> EncodedBatch::Sample& {
    if (step == steps.size()) {
      const std::int64_t first = wanted.first + std::ssize(steps) * wanted.stride;
      auto& batch = lane.batches[first];
      if (!batch) {
        batch = std::make_shared<EncodedBatch>(EncodedBatch{.feed = feed, .first = first});
        batch->samples.resize(static_cast<std::size_t>(wanted.count));
      }
      steps.push_back(batch.get());
    }
    return steps[step]->samples[column];
  };

  std::vector<Piece> pieces;
  std::size_t steps_served = 0;
  for (std::size_t column = 0; std::cmp_less(column, wanted.count); ++column) {
    std::int64_t position = wanted.first + static_cast<std::int64_t>(column);
    for (std::size_t step = 0; std::cmp_less_equal(step, wanted.following); ++step) {
      EncodedBatch::Sample& place = place_in(step, column);
      if (place.number >= 0) break;
      const std::int64_t number = feed->sample_at(position);
      if (step > 0 && number != pieces.back().number + 1) break;
      place.number = number;
      add_pieces(*feed, place, pieces);
      steps_served = std::max(steps_served, step + 1);
      position += wanted.stride;
    }
  }
  if (pieces.empty()) return;

  const std::vector<Extent> extents = join_neighbours(pieces);
  const Buffer buffer = pool_.take(extents.back().at + extents.back().size);
  for (const Piece& piece : pieces) {
    *piece.place = buffer.bytes.subspan(piece.at, piece.size);
  }
  std::vector<Read> reads;
  reads.reserve(extents.size());
  for (const auto& [object, offset, size, at] : extents) {
    reads.push_back({.object = object, .offset = offset, .into = buffer.bytes.subspan(at, size)});
  }
  using Memory = std::pair<Buffer, std::shared_ptr<const Feed>>;
  const auto transfer = reader_.start(reads, std::make_shared<Memory>(buffer, feed));
  for (std::size_t step = 0; step < steps_served; ++step)
    steps[step]->transfers.push_back(transfer);
}

}  // namespace tarmill
