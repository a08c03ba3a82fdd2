#pragma once

#include <memory>
#include <span>
#include <string>

#include "common/batch/output_fields.h"
#include "loader/outputs/view_renderer.h"

namespace tarmill::loader::outputs {

class PixelBlock;

/// One output's part of a batch that is being made. Threads may fill different rows at the same
/// time. A row is filled again if its sample gives way to another.
///
/// Filling throws `BadMember` or `BadImage` to make the sample bad, and `UsageError` if the output
/// cannot serve it. None of these names the sample.
class Column {
 public:
  virtual ~Column() = default;

  /// The column's images, whose memory the caller provides before any row is filled. Null if none.
  [[nodiscard]] virtual PixelBlock* pixels() { return nullptr; }

  /// Fills a row, or adds the views that will. Keeps no reference to the row's stored bytes.
  virtual void fill(Row& row, ViewRenderer& renderer) = 0;
  /// Is called for a good row once every column's views of it have been rendered.
  virtual void complete(Row& /*row*/, ViewRenderer& /*renderer*/) {}

  /// Adds the column's fields to `batch`. A bad row gets filler.
  virtual void finish(std::span<const Row> rows, batch::Batch& batch) = 0;
};

/// What a column is started with. All but `renderer` outlive the column.
struct BatchContext {
  const read::SampleStream& stream;
  std::span<const Row> rows;
  ViewRenderer& renderer;
  std::size_t memory = 0;  // The most bytes that a batch may take.

  [[nodiscard]] augment::TrainingProgress progress() const {
    return stream.progress_at(rows.front().encoded->position);
  }
};

/// One thing that a batch holds for each sample. Immutable, so threads share it.
class Output {
 public:
  struct Description {
    std::string name;
    std::string field;  // In a batch.
    batch::Form form = batch::Form::numbers;
    bool has_views = false;  // Whether the field's first dimension is the view, and not the sample.
    bool is_ragged = false;  // Whether a list of arrays stays a list.
  };

  explicit Output(Description description) : description_(std::move(description)) {}
  virtual ~Output() = default;

  [[nodiscard]] const Description& description() const { return description_; }

  /// Adds what decides whether a sample is usable.
  virtual void add_needs(shards::Needs& /*needs*/) const {}

  /// Asks for the bytes that the output needs at a position.
  virtual void locate(const read::SampleStream& /*stream*/, read::EncodedSample& /*sample*/) const {
  }
  /// Asks for further bytes, which those of `locate` point to.
  virtual void locate_rest(const read::SampleStream& /*stream*/,
                           read::EncodedSample& /*sample*/) const {}

  /// The usual bytes that are read for a sample besides the members that `add_needs` names.
  [[nodiscard]] virtual std::size_t further_stored_bytes(const shards::Dataset& /*dataset*/) const {
    return 0;
  }
  /// The usual bytes that a sample takes in the micro-batch at position `first`.
  [[nodiscard]] virtual std::size_t output_bytes(const read::SampleStream& /*stream*/,
                                                 std::int64_t /*first*/) const {
    return 0;
  }

  /// Whether any samples of the job can share a batch.
  [[nodiscard]] virtual bool keeps_its_shape() const { return true; }

  [[nodiscard]] virtual std::unique_ptr<Column> start(const BatchContext& context) const = 0;

 private:
  Description description_;
};

}  // namespace tarmill::loader::outputs
