#include "trainer/engine/named_tensors.h"

#include <fmt/ranges.h>

namespace tarmill {
namespace {

DType dtype_of(const at::Tensor& tensor) {
  if (tensor.scalar_type() == at::kLong) return DType::i64;
  if (tensor.scalar_type() == at::kFloat) return DType::f32;
  throw std::logic_error("the state holds only float32 and int64");
}

at::Tensor view_of(const Snapshot& snapshot, const Snapshot::Entry& entry) {
  return at::from_blob(snapshot.data().data() + entry.offset, entry.shape,
                       entry.dtype == DType::i64 ? at::kLong : at::kFloat);
}

}  // namespace

std::vector<at::Tensor> gradients_of(const std::vector<at::Tensor>& parameters) {
  std::vector<at::Tensor> gradients;
  gradients.reserve(parameters.size());
  for (const at::Tensor& parameter : parameters) gradients.push_back(parameter.grad());
  return gradients;
}

Snapshot copy_out(const NamedTensors& state) {
  std::vector<Snapshot::Entry> entries;
  entries.reserve(state.names.size());
  for (std::size_t i = 0; i < state.names.size(); ++i) {
    const at::Tensor& tensor = state.tensors[i];
    entries.push_back(
        {.name = state.names[i], .dtype = dtype_of(tensor), .shape = tensor.sizes().vec()});
  }
  Snapshot snapshot = Snapshot::allocate(std::move(entries));
  const at::NoGradGuard no_grad;
  for (std::size_t i = 0; i < state.names.size(); ++i) {
    view_of(snapshot, *snapshot.find(state.names[i])).copy_(state.tensors[i]);
  }
  return snapshot;
}

void copy_in(const Snapshot& snapshot, const NamedTensors& state) {
  for (std::size_t i = 0; i < state.names.size(); ++i) {
    const Snapshot::Entry* entry = snapshot.find(state.names[i]);
    const auto shape = state.tensors[i].sizes().vec();
    if (entry == nullptr || entry->shape != shape || entry->dtype != dtype_of(state.tensors[i])) {
      throw DataError(
          "the recipe needs {} with shape {}, and the checkpoint has {}. Use the model "
          "and classes that it was trained with.",
          state.names[i], shape,
          entry == nullptr ? "no such tensor" : fmt::to_string(entry->shape));
    }
  }
  const at::NoGradGuard no_grad;
  for (std::size_t i = 0; i < state.names.size(); ++i) {
    state.tensors[i].copy_(view_of(snapshot, *snapshot.find(state.names[i])));
  }
}

}  // namespace tarmill
