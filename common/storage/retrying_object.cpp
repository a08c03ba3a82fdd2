#include "common/storage/retrying_object.h"

#include <utility>

#include "common/base/clock.h"
#include "common/base/error.h"

namespace tarmill {

RetryingObject::RetryingObject(std::unique_ptr<Object> inner, RetryPolicy policy)
    : inner_(std::move(inner)), policy_(policy) {}

void RetryingObject::read(std::uint64_t offset, std::span<std::uint8_t> into,
                          const std::stop_token& stop) const {
  double pause = policy_.first_pause_seconds;
  for (int attempt = 1;; ++attempt) {
    try {
      inner_->read(offset, into, stop);
      return;
    } catch (const IoError&) {
      if (attempt >= policy_.tries) throw;
    }
    if (!sleep_for(pause, stop)) throw Cancelled();
    pause *= 2;
  }
}

}  // namespace tarmill
