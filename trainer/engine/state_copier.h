#pragma once

#include <functional>
#include <memory>

#include "trainer/networks/named_tensors.h"
#include "trainer/networks/place.h"

namespace tarmill {

/// Copies tensors out of the way of the next step, as cheaply as a copy can be made: in their own
/// layout, into memory that is kept for the purpose, and on a GPU without a wait.
class StateCopier {
 public:
  StateCopier(const Place& place, NamedTensors state) : place_(place), state_(std::move(state)) {}

  /// The result lays the copy out as a snapshot, on any thread.
  [[nodiscard]] std::function<Snapshot()> capture();

 private:
  struct Copy {
    NamedTensors tensors;
    Mark done;
  };

  Place place_;
  NamedTensors state_;
  std::shared_ptr<Copy> last_;
};

}  // namespace tarmill
