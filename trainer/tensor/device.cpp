// The CUDA branch has run only on a mock of CUDA, and not yet on a GPU.

#include "trainer/tensor/device.h"

#include <ATen/Context.h>
#include <ATen/Parallel.h>
#include <ATen/Version.h>

#ifdef USE_C10D_NCCL
#include <c10/cuda/CUDAException.h>
#endif

namespace tarmill::trainer::tensor {
namespace {

bool gpu_has_bf16([[maybe_unused]] Device device) {
  constexpr int kAmpere = 8;
  int compute_capability = 0;
#ifdef USE_C10D_NCCL
  if (device.is_cuda()) {
    C10_CUDA_CHECK(cudaDeviceGetAttribute(&compute_capability, cudaDevAttrComputeCapabilityMajor,
                                          device.index));
  }
#endif
  return compute_capability >= kAmpere;
}

// Without these instructions LibTorch emulates bf16, many times slower than it computes in fp32.
bool cpu_has_bf16() {
#ifdef __x86_64__
  return __builtin_cpu_supports("avx512bf16") && at::get_cpu_capability() == "AVX512";
#else
  return false;
#endif
}

}  // namespace

Precision precision_on(Device device, Precision requested) {
  if (requested != Precision::automatic && requested != Precision::fast) return requested;
  const bool takes_bf16 =
      device.is_cuda() ? gpu_has_bf16(device) : requested == Precision::fast && cpu_has_bf16();
  return takes_bf16 ? Precision::bf16 : Precision::fp32;
}

int count_gpus() { return at::hasCUDA() ? static_cast<int>(at::getNumGPUs()) : 0; }

void use_threads(int threads) { at::set_num_threads(threads); }

// The message is matched because TorchScript does not keep the exception's type.
bool is_out_of_memory(const std::exception& error) {
  const std::string_view what = error.what();
  return what.find("CUDA out of memory") != std::string_view::npos ||
         what.find("_ALLOC_FAILED") != std::string_view::npos ||
         what.find("can't allocate memory") != std::string_view::npos;
}

}  // namespace tarmill::trainer::tensor
