#pragma once

#include <exception>
#include <memory>
#include <string>
#include <vector>

#include "common/image/decoder.h"
#include "common/stream/batch.h"
#include "loader/buffer_pool.h"
#include "loader/decoding_room.h"
#include "loader/effort_meter.h"
#include "loader/read_ahead.h"

namespace tarmill {

/// What one thread reuses from sample to sample.
struct Workspace {
  Bytes unpacked;
  Decoder decoder;
  Chain::Draft draft;
  unsigned turn = 0;
};

/// Throws `UsageError` unless `count` samples of this size fit in `budget` bytes.
void require_fit(std::size_t count, std::size_t sample_bytes, std::size_t budget);

/// One micro-batch on its way from stored bytes to the pixels of the outgoing message.
class Assembly {
 public:
  /// Gives the memory for `count` pictures of that size, or throws.
  using Allocator = std::function<Buffer(std::size_t count, Size size)>;

  /// Settles the size of the pictures.
  Assembly(std::shared_ptr<const EncodedBatch> encoded, const Allocator& allocate,
           Workspace& workspace);

  [[nodiscard]] std::size_t count() const { return outcomes_.size(); }
  [[nodiscard]] Size picture_size() const { return size_; }

  /// Decodes and augments one sample. Different samples may be painted at the same time.
  void paint(std::size_t index, Workspace& workspace, DecodingRoom& room) noexcept;

  /// Once all are painted. Throws the failure of the first sample that had one.
  [[nodiscard]] Batch finish() &&;

 private:
  struct Outcome {
    std::string why_bad;
    std::exception_ptr failure;  // Of a kind that stops the run.
  };

  [[nodiscard]] Size find_size(Workspace& workspace) const;
  Size open_and_draw(std::size_t index, Workspace& workspace) const;
  void paint_opened(std::size_t index, Workspace& workspace, EffortMeter& meter) const;
  [[nodiscard]] std::span<std::uint8_t> pixels_of(std::size_t index) const;
  [[nodiscard]] SampleRef sample(std::size_t index) const;
  void fill_bad_pictures() const;

  std::shared_ptr<const EncodedBatch> encoded_;
  Size size_;
  Buffer pixels_;
  std::vector<Outcome> outcomes_;
};

}  // namespace tarmill
