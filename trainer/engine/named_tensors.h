#pragma once

#include <ATen/ATen.h>

#include <string>
#include <utility>
#include <vector>

#include "trainer/weights/snapshot.h"

namespace tarmill {

/// Two lists side by side, because LibTorch's multi-tensor operations take the second as it is.
struct NamedTensors {
  std::vector<std::string> names;
  std::vector<at::Tensor> tensors;

  void add(std::string name, at::Tensor tensor) {
    names.push_back(std::move(name));
    tensors.push_back(std::move(tensor));
  }

  void add_all(std::string_view prefix, const NamedTensors& other) {
    for (std::size_t i = 0; i < other.names.size(); ++i) {
      add(std::string(prefix) + other.names[i], other.tensors[i]);
    }
  }
};

[[nodiscard]] std::vector<at::Tensor> gradients_of(const std::vector<at::Tensor>& parameters);

[[nodiscard]] Snapshot copy_out(const NamedTensors& state);

/// Throws `DataError`, having changed nothing, unless `snapshot` has each tensor in its shape.
void copy_in(const Snapshot& snapshot, const NamedTensors& state);

}  // namespace tarmill
