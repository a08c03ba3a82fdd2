#include "loader/pipeline/batch_builder.h"

#include <algorithm>
#include <map>
#include <utility>

#include "common/base/text.h"
#include "loader/outputs/pixel_block.h"

namespace tarmill::loader::pipeline {
namespace {

constexpr int kMaxSubstitutes = 100;

outputs::Outcome outcome_before_filling(const read::EncodedSample& sample) {
  if (!sample.stored.is_missing()) return {};
  return {.why_bad = "the shard has fewer usable samples than its published count"};
}

void throw_if_failed(const outputs::Row& row) {
  try {
    if (row.outcome.failure) std::rethrow_exception(row.outcome.failure);
  } catch (const UsageError& error) {
    throw UsageError("{}: '{}': {}.", row.sample().shard_name(), row.sample().key(), error.what());
  }
}

}  // namespace

void require_fit(std::size_t count, std::size_t sample_bytes, std::size_t budget) {
  if (sample_bytes > budget / count) {
    throw UsageError(
        "a micro-batch of {} samples of {} each does not fit in the {} that the loader "
        "has for batches. Lower batch.micro, or raise the loader's --memory.",
        count, format_bytes(sample_bytes), format_bytes(budget));
  }
}

BatchBuilder::BatchBuilder(std::shared_ptr<const outputs::BoundJob> job,
                           std::shared_ptr<read::EncodedBatch> encoded, std::size_t memory)
    : job_(std::move(job)), encoded_(std::move(encoded)), memory_(memory) {
  rows_.reserve(encoded_->samples.size());
  for (const read::EncodedSample& sample : encoded_->samples) {
    round_rows_.push_back(rows_.size());
    rows_.push_back(
        {.index = rows_.size(), .encoded = &sample, .outcome = outcome_before_filling(sample)});
  }
}

std::vector<BatchBuilder::Slice> BatchBuilder::begin_round(const Allocator& allocate,
                                                           outputs::ViewRenderer renderer) {
  // A slice is large enough to dwarf a task's own cost, and small enough that every thread can help
  // with the oldest batch.
  constexpr std::size_t kBytesPerSlice = 150'000;
  // After a round with no good sample, the size of the images may still be open.
  if (round_rows_.size() == rows_.size()) start_columns(allocate, renderer);
  const std::size_t usual =
      kBytesPerSlice / job_->sample_bytes(rows_.front().encoded->position) + 1;
  std::vector<Slice> slices;
  for (std::size_t i = 0; i < round_rows_.size();) {
    const std::size_t row = round_rows_[i];
    if (slices.empty() || slices.back().count >= usual ||
        slices.back().first + slices.back().count != row) {
      slices.push_back({.first = row});
    }
    slices.back().count += views_left(row);
    i += views_left(row);
  }
  return slices;
}

// All images share one block of memory, in the order of their fields' names.
void BatchBuilder::start_columns(const Allocator& allocate, outputs::ViewRenderer& renderer) {
  columns_.clear();
  std::map<std::string, outputs::PixelBlock*> blocks;
  std::size_t sample_bytes = 0;
  for (const auto& output : job_->outputs()) {
    columns_.push_back(output->start(
        {.stream = job_->stream(), .rows = rows_, .renderer = renderer, .memory = memory_}));
    if (outputs::PixelBlock* const block = columns_.back()->pixels()) {
      blocks[block->field()] = block;
      sample_bytes += block->sample_bytes();
    }
  }
  if (blocks.empty()) return;
  require_fit(rows_.size(), sample_bytes, memory_);
  Buffer rest = allocate(rows_.size() * sample_bytes);
  for (const auto& [field, block] : blocks) {
    const std::size_t size = rows_.size() * block->sample_bytes();
    block->use({.bytes = rest.bytes.first(size), .owner = rest.owner});
    rest.bytes = rest.bytes.subspan(size);
  }
}

// How many rows from this one on share a decode.
std::size_t BatchBuilder::views_left(std::size_t row) const {
  const int views = job_->stream().views_left_at(rows_[row].encoded->position);
  return std::min(static_cast<std::size_t>(views), rows_.size() - row);
}

void BatchBuilder::process(Slice slice, outputs::Workspace& workspace,
                           outputs::DecodeMemoryBudget& memory_budget) noexcept {
  for (std::size_t row = slice.first; row < slice.first + slice.count; row += views_left(row))
    fill_rows(std::span(rows_).subspan(row, views_left(row)), {workspace, memory_budget});
}

void BatchBuilder::fill_rows(std::span<outputs::Row> rows,
                             outputs::ViewRenderer renderer) noexcept {
  const auto for_each_cell = [&](auto step) {
    for (outputs::Row& row : rows) {
      for (const auto& column : columns_)
        row.outcome.attempt([&] { std::invoke(step, *column, row, renderer); });
    }
  };
  for_each_cell(&outputs::Column::fill);
  renderer.render();
  for_each_cell(&outputs::Column::complete);
}

bool BatchBuilder::end_round() {
  std::ranges::for_each(rows_, throw_if_failed);
  std::erase_if(round_rows_, [&](std::size_t row) { return rows_[row].outcome.is_good(); });
  for (const std::size_t index : round_rows_) {
    const outputs::Row& row = rows_[index];
    bad_.push_back({.sample = row.encoded->number,
                    .shard = row.sample().shard_name(),
                    .key = std::string(row.sample().key()),
                    .reason = row.outcome.why_bad});
  }
  encoded_->transfers.clear();
  if (round_rows_.empty() || !job_->stream().job().replaces_bad) return false;
  for (const std::size_t index : round_rows_) replace(rows_[index]);
  ++round_;
  return true;
}

void BatchBuilder::replace(outputs::Row& row) {
  if (round_ == kMaxSubstitutes) {
    throw DataError(
        "{}: '{}' is bad, as were the {} samples before it in its position: {}. Check the outputs "
        "against shardtool info, and the shards with shardtool verify.",
        row.sample().shard_name(), row.sample().key(), kMaxSubstitutes, row.outcome.why_bad);
  }
  read::EncodedSample& sample = encoded_->samples[row.index];
  const std::int64_t number = job_->stream().substitute_at(sample.position, round_);
  sample = {
      .position = sample.position, .number = number, .stored = job_->stream().dataset()[number]};
  job_->locate(sample);
  row.outcome = outcome_before_filling(sample);
}

batch::Batch BatchBuilder::finish() && {
  batch::Batch batch{.first = rows_.front().encoded->position, .bad = std::move(bad_)};
  std::vector<float> weights;
  std::vector<std::int64_t> positions;
  std::vector<std::int64_t> numbers;
  for (const outputs::Row& row : rows_) {
    weights.push_back(row.outcome.is_good() ? 1 : 0);
    positions.push_back(row.encoded->position);
    numbers.push_back(row.encoded->number);
  }
  batch.fields.emplace(batch::Batch::kWeights, Array::holding(DType::f32, std::move(weights)));
  batch.fields.emplace(batch::Batch::kPositions, Array::holding(DType::i64, std::move(positions)));
  batch.fields.emplace(batch::Batch::kSamples, Array::holding(DType::i64, std::move(numbers)));
  for (const auto& column : columns_) column->finish(rows_, batch);
  return batch;
}

}  // namespace tarmill::loader::pipeline
