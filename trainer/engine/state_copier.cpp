#include "trainer/engine/state_copier.h"

namespace tarmill {

std::function<Snapshot()> StateCopier::capture() {
  if (last_.use_count() != 1) {
    last_ = std::make_shared<Copy>();
    for (std::size_t i = 0; i < state_.size(); ++i) {
      const at::Tensor& tensor = state_.tensors[i];
      last_->tensors.add(state_.names[i], at::empty_strided(tensor.sizes(), tensor.strides(),
                                                            place_.staging(tensor.scalar_type())));
    }
  }
  const at::NoGradGuard no_grad;
  at::_foreach_copy_(last_->tensors.tensors, state_.tensors, /*non_blocking=*/true);
  last_->done.set(place_.main_stream());
  return [copy = last_] {
    copy->done.await();
    return copy_out(copy->tensors);
  };
}

}  // namespace tarmill
