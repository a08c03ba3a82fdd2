#include "trainer/engine/buffers.h"

#include <map>

namespace tarmill {

CommittedBuffers::CommittedBuffers(const std::vector<at::Tensor>& buffers) {
  std::map<at::ScalarType, std::vector<at::Tensor>> by_type;
  for (const at::Tensor& buffer : buffers) by_type[buffer.scalar_type()].push_back(buffer);
  for (const auto& [type, members] : by_type) {
    const at::Tensor live = at::flatten_dense_tensors(members).clone();
    const auto views = at::unflatten_dense_tensors(live, members);
    for (std::size_t i = 0; i < members.size(); ++i) members[i].set_data(views[i]);
    blocks_.push_back({.live = live, .committed = live.clone(), .offset = size()});
  }
}

std::int64_t CommittedBuffers::size() const {
  return blocks_.empty() ? 0 : blocks_.back().offset + blocks_.back().live.numel();
}

void CommittedBuffers::withdraw(const at::Tensor& change, double share) const {
  for (const auto& [live, committed, offset] : blocks_) {
    change.narrow(0, offset, live.numel()).add_((live - committed).to(at::kFloat), share);
  }
  roll_back();
}

void CommittedBuffers::roll_back() const {
  for (const Block& block : blocks_) block.live.copy_(block.committed);
}

void CommittedBuffers::commit(const at::Tensor& change) const {
  for (const auto& [live, committed, offset] : blocks_) {
    const at::Tensor part = change.narrow(0, offset, live.numel());
    committed.add_(live.is_floating_point() ? part : part.round().to(live.scalar_type()));
  }
  roll_back();
}

void CommittedBuffers::accept() const {
  for (const Block& block : blocks_) block.committed.copy_(block.live);
}

}  // namespace tarmill
