#pragma once

#include <array>
#include <cstdint>
#include <memory>

#include "common/stream/batch.h"
#include "trainer/engine/device.h"
#include "trainer/engine/tally.h"
#include "trainer/group/communicator.h"
#include "trainer/models/registry.h"
#include "trainer/objectives/registry.h"
#include "trainer/optim/registry.h"
#include "trainer/weights/snapshot.h"

namespace tarmill {

struct Normalization {
  std::array<double, 3> mean{};  // On the scale of 0 to 1.
  std::array<double, 3> deviation{};
};

struct EngineSettings {
  ModelFactory model;
  int classes = 0;
  ObjectiveFactory objective;
  OptimizerSettings optimizer;
  Normalization normalization;
  std::uint64_t seed = 0;
  bool reproducible = false;
};

struct StepShape {
  int samples = 0;        // Over all ranks.
  int micro_batches = 0;  // Over all ranks.
  int own = 0;            // Of those, this rank's.
};

/// Everything that holds a tensor, behind an interface that needs no LibTorch. A step is `begin`,
/// `accumulate` for each of the rank's micro-batches, `reduce`, and then perhaps `commit`.
class Engine {
 public:
  virtual ~Engine() = default;

  /// `reducer` must outlive the step.
  virtual void begin(StepShape shape, Reducer& reducer) = 0;

  /// Starts from the committed buffers. During the last one, finished buckets are already summed.
  virtual void accumulate(const Batch& batch) = 0;

  /// Sums gradients, buffer changes and `tally` over the ranks, and waits for all of it.
  /// Throws `GroupBroken`.
  virtual void reduce(Tally& tally) = 0;

  /// With `restore`, the only call that changes the state.
  virtual void commit(double rate) = 0;

  /// The forward-only pass: adds the batch's loss and hits to `tally`, one of `terms` to be summed.
  virtual void score(const Batch& batch, int terms, Tally& tally) = 0;

  [[nodiscard]] virtual Snapshot snapshot() const = 0;
  /// Throws `DataError`, having changed nothing, if the snapshot is of another model.
  virtual void restore(const Snapshot& snapshot) = 0;
};

/// With weights drawn from the seed.
[[nodiscard]] std::unique_ptr<Engine> make_engine(const EngineSettings& settings, Device device);

}  // namespace tarmill
