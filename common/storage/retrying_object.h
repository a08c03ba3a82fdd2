#pragma once

#include <memory>

#include "common/storage/object.h"

namespace tarmill {

struct RetryPolicy {
  int tries = 6;
  double first_pause_seconds = 0.1;  // Doubles after each failure.
};

/// Tries a read again after an `IoError`, and throws the last one if none succeeds.
class RetryingObject final : public Object {
 public:
  explicit RetryingObject(std::unique_ptr<Object> inner, RetryPolicy policy = {});

  [[nodiscard]] const std::string& name() const override { return inner_->name(); }
  [[nodiscard]] Identity identity() const override { return inner_->identity(); }
  void read(std::uint64_t offset, std::span<std::uint8_t> into,
            const std::stop_token& stop) const override;

 private:
  std::unique_ptr<Object> inner_;
  RetryPolicy policy_;
};

}  // namespace tarmill
