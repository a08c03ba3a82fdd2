#include "trainer/checkpoint/lineage.h"

#include "common/base/random.h"

namespace tarmill::trainer::checkpoint {

void Lineage::add_start(std::int64_t samples) {
  if (run == 0) run = unique_number();
  starts.push_back({.id = unique_number(), .samples = samples});
}

bool Lineage::passes_through(std::uint64_t id, std::int64_t samples) const {
  std::uint64_t previous = 0;
  for (const Start& start : starts) {
    if (previous == id) return samples <= start.samples;
    previous = start.id;
  }
  return previous == id;
}

}  // namespace tarmill::trainer::checkpoint
