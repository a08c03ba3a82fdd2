#pragma once

#include <cstdint>
#include <string_view>

namespace tarmill {

struct Device {
  enum class Kind : std::uint8_t { cpu, cuda };

  Kind kind = Kind::cpu;
  int index = 0;

  [[nodiscard]] bool is_cuda() const { return kind == Kind::cuda; }
  [[nodiscard]] std::string_view kind_name() const { return is_cuda() ? "cuda" : "cpu"; }
};

/// 0 also for a build of LibTorch that has no CUDA.
[[nodiscard]] int count_gpus();

/// Sets the compute threads of this process.
void use_threads(int threads);

}  // namespace tarmill
