#pragma once

#include <cstdint>
#include <mutex>
#include <string>

#include "common/base/clock.h"

namespace tarmill {

/// A bar on standard error, drawn only on a terminal. Any thread may advance it.
class ProgressBar {
 public:
  ProgressBar(std::string title, std::uint64_t total);
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar();

  void advance(std::uint64_t amount = 1);

 private:
  void draw() const;

  const std::string title_;
  const std::uint64_t total_;
  const Stopwatch since_start_;

  std::mutex mutex_;
  std::uint64_t done_ = 0;
  Stopwatch since_drawn_;
};

}  // namespace tarmill
