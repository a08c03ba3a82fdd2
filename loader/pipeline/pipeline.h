#pragma once

#include <cstddef>
#include <exception>
#include <functional>
#include <memory>
#include <optional>
#include <variant>

#include "common/batch/batch.h"
#include "common/batch/batch_plan.h"
#include "common/protocol/shared_memory.h"
#include "loader/outputs/bound_job.h"

namespace tarmill::loader::pipeline {

inline constexpr const char* kDecodingThreadName = "decode";

struct PipelineOptions {
  int threads = 1;  // Decoding threads. Their number does not change the result.
  /// The budget for all memory that grows with the work; the program comes on top. With
  /// less, reads are shorter, fewer batches are ready in advance, and large images take turns.
  std::size_t memory = std::size_t{2} << 30U;
  /// The decoding memory that each thread may keep however small `memory` is, so that ordinary
  /// images never take turns.
  std::size_t least_kept_by_thread = std::size_t{8} << 20U;
  /// More reads hide more latency. Each costs a thread, started only once storage is that slow.
  int reads_in_flight = 256;

  [[nodiscard]] std::size_t batch_memory() const { return memory / 8 * 3; }
  [[nodiscard]] std::size_t reading_memory() const { return memory / 16 * 5; }
  [[nodiscard]] std::size_t index_memory() const { return memory / 16; }
  [[nodiscard]] std::size_t decoding_memory() const { return memory / 4; }
};

/// Makes micro-batches: read, decode the crop, resize, augment, all into the outgoing message.
/// One thread submits, and keeps what it has in flight within `batch_memory`.
class Pipeline {
 public:
  using Result = std::variant<batch::Batch, std::exception_ptr>;
  using Done = std::function<void(Result)>;

  explicit Pipeline(const PipelineOptions& options);
  Pipeline(const Pipeline&) = delete;
  Pipeline& operator=(const Pipeline&) = delete;
  /// Unfinished work is dropped, and no callback runs after this returns.
  ~Pipeline();

  /// Starts a micro-batch, and later calls `done` on any thread. `request` must end within the job.
  /// If the pixels were written to `shm`, the fields of images have their shape but no bytes.
  void submit(const std::shared_ptr<const outputs::BoundJob>& bound_job,
              const batch::BatchRequest& request, Done done,
              const std::optional<protocol::ShmHandle>& shm = {});

  /// Frees stale shared-memory mappings, and idle buffers beyond the budget. Call it regularly.
  void trim();

 private:
  class Stages;
  std::unique_ptr<Stages> stages_;
};

}  // namespace tarmill::loader::pipeline
