#include "loader/assembly.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "common/base/hash.h"
#include "common/base/text.h"
#include "common/shards/seek_tables.h"
#include "common/shards/stored_picture.h"

namespace tarmill {

Assembly::Assembly(std::shared_ptr<const EncodedBatch> encoded, const Allocator& allocate,
                   Workspace& workspace)
    : encoded_(std::move(encoded)),
      size_(find_size(workspace)),
      pixels_(allocate(encoded_->samples.size(), size_)),
      outcomes_(encoded_->samples.size()) {}

void require_fit(std::size_t count, std::size_t sample_bytes, std::size_t budget) {
  if (sample_bytes > budget / count) {
    throw UsageError(
        "a micro-batch of {} samples of {} each does not fit in the {} that the loader "
        "has for batches. Lower batch.micro, or raise the loader's --memory.",
        count, format_bytes(sample_bytes), format_bytes(budget));
  }
}

void Assembly::paint_opened(std::size_t index, Workspace& workspace, EffortMeter& meter) const {
  const ByteView seek_table =
      checked_seek_table(encoded_->samples[index].seek_table, sample(index).record().checksum);
  const ConstView picture = workspace.decoder.decode(workspace.draft.needs(), seek_table);
  meter.charge(Effort::decode);
  if (const Size size = workspace.draft.output(); size != size_) {
    throw UsageError(
        "it comes out {}x{} in a batch of {}x{} pictures. Add a crop of fixed size to augment.{}",
        size.width, size.height, size_.width, size_.height, name_of(encoded_->feed->job().split));
  }
  encoded_->feed->chain().apply(
      workspace.draft, picture, View::dense(pixels_of(index).data(), Box::whole(size_)),
      [&](bool scaled) { meter.charge(scaled ? Effort::resize : Effort::augment); });
}

void Assembly::paint(std::size_t index, Workspace& workspace, DecodingRoom& room) noexcept {
  try {
    try {
      EffortMeter meter(workspace.turn);
      const Size picture = open_and_draw(index, workspace);
      if (!room.is_large(picture)) {
        paint_opened(index, workspace, meter);
        return;
      }
      const DecodingRoom::Turn turn(room, picture);
      Workspace for_once;  // Its memory goes back before the turn does.
      open_and_draw(index, for_once);
      paint_opened(index, for_once, meter);
    } catch (const BadPicture& bad) {
      outcomes_[index].why_bad = bad.what();
    } catch (const UsageError& error) {
      throw UsageError("{}: '{}': {}.", sample(index).shard_name(), sample(index).key(),
                       error.what());
    }
  } catch (...) {
    outcomes_[index].failure = std::current_exception();
  }
}

Batch Assembly::finish() && {
  Batch batch{.first = encoded_->first};
  std::vector<std::int64_t> labels(count());
  std::vector<std::int64_t> numbers(count());
  std::vector<std::int64_t> positions(count());
  std::vector<float> weights(count(), 1);
  std::iota(positions.begin(), positions.end(), batch.first);
  for (std::size_t i = 0; i < count(); ++i) {
    if (outcomes_[i].failure) std::rethrow_exception(outcomes_[i].failure);
    const SampleRef source = sample(i);
    labels[i] = source.record().label;
    numbers[i] = encoded_->samples[i].number;
    if (outcomes_[i].why_bad.empty()) continue;
    weights[i] = 0;
    batch.bad.push_back({.sample = numbers[i],
                         .shard = source.shard_name(),
                         .key = std::string(source.key()),
                         .reason = outcomes_[i].why_bad});
  }
  if (!batch.bad.empty()) fill_bad_pictures();
  encoded_.reset();

  batch.fields.emplace(Batch::kImages,
                       Array{.shape = {std::ssize(labels), size_.height, size_.width, kChannels},
                             .bytes = pixels_.bytes,
                             .owner = std::move(pixels_.owner)});
  batch.fields.emplace(Batch::kLabels, Array::holding(DType::i64, std::move(labels)));
  batch.fields.emplace(Batch::kWeights, Array::holding(DType::f32, std::move(weights)));
  batch.fields.emplace(Batch::kPositions, Array::holding(DType::i64, std::move(positions)));
  batch.fields.emplace(Batch::kSamples, Array::holding(DType::i64, std::move(numbers)));
  return batch;
}

// Where the stages leave the size open, the first picture with a sound header sets it.
Size Assembly::find_size(Workspace& workspace) const {
  if (const auto fixed = encoded_->feed->fixed_size(encoded_->first)) return *fixed;
  for (std::size_t index = 0; index < encoded_->samples.size(); ++index) {
    try {
      open_and_draw(index, workspace);
      return workspace.draft.output();
    } catch (const Error&) {
      continue;  // `paint` will meet it again, and report it.
    }
  }
  return {.height = 1, .width = 1};
}

Size Assembly::open_and_draw(std::size_t index, Workspace& workspace) const {
  const ByteView bytes = encoded_->samples[index].bytes;
  const SampleRef source = sample(index);
  if (source.shard->index.has_checksums && hash_bytes(bytes) != source.record().checksum) {
    throw BadPicture(
        "its bytes do not match the checksum in the index: copy the shard again, or "
        "run shardtool index if it was changed on purpose");
  }
  const Feed& feed = *encoded_->feed;
  const Size size = workspace.decoder.open(picture_in(bytes, source.record(), workspace.unpacked));
  const std::int64_t position = encoded_->first + static_cast<std::int64_t>(index);
  feed.chain().draw(size, Key(feed.job().seed, Purpose::augment).fork(position),
                    feed.moment_of(encoded_->first), workspace.draft);
  return size;
}

std::span<std::uint8_t> Assembly::pixels_of(std::size_t index) const {
  return pixels_.bytes.subspan(index * size_.bytes(), size_.bytes());
}

SampleRef Assembly::sample(std::size_t index) const {
  return encoded_->feed->dataset()[encoded_->samples[index].number];
}

// With a neighbour's pixels, so that batch statistics see only real pictures.
void Assembly::fill_bad_pictures() const {
  const auto good = std::ranges::find(outcomes_, "", &Outcome::why_bad);
  if (good == outcomes_.end()) {
    std::ranges::fill(pixels_.bytes, 0);
    return;
  }
  auto donor = static_cast<std::size_t>(good - outcomes_.begin());
  for (std::size_t i = 0; i < count(); ++i) {
    if (outcomes_[i].why_bad.empty()) {
      donor = i;
    } else {
      std::ranges::copy(pixels_of(donor), pixels_of(i).begin());
    }
  }
}

}  // namespace tarmill
