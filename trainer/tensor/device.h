#pragma once

#include <array>
#include <cstdint>
#include <exception>
#include <string_view>

namespace tarmill::trainer::tensor {

/// Names a device, as `torch.device` does, without LibTorch's headers.
struct Device {
  enum class Kind : std::uint8_t { cpu, cuda };

  Kind kind = Kind::cpu;
  int index = 0;

  [[nodiscard]] bool is_cuda() const { return kind == Kind::cuda; }
  [[nodiscard]] std::string_view kind_name() const { return is_cuda() ? "cuda" : "cpu"; }
};

/// The precision of convolutions and matrix products. Weights, losses and accumulated sums
/// are always float32. `automatic` is bf16 on a GPU that computes in it, and `fast` on such a CPU
/// too.
enum class Precision : std::uint8_t { automatic, fast, fp32, tf32, bf16 };
inline constexpr std::array<std::string_view, 5> kPrecisionNames{"auto", "fast", "fp32", "tf32",
                                                                 "bf16"};

[[nodiscard]] constexpr std::string_view name_of(Precision precision) {
  return kPrecisionNames[static_cast<std::size_t>(precision)];
}

/// Resolves `automatic` and `fast` for `device`. Any other precision is returned unchanged.
[[nodiscard]] Precision precision_on(Device device, Precision requested);

/// Returns 0 if LibTorch was built without CUDA.
[[nodiscard]] int count_gpus();

/// Sets the number of intra-op threads in this process.
void use_threads(int threads);

/// Whether LibTorch threw `error` because its device ran out of memory.
[[nodiscard]] bool is_out_of_memory(const std::exception& error);

}  // namespace tarmill::trainer::tensor
