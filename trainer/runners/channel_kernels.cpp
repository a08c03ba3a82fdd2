#include "trainer/runners/channel_kernels.h"

#include <ATen/TensorIterator.h>

#include <algorithm>
#include <bit>
#include <numeric>

// The AVX2 and default clones round alike, because the build allows no fused multiply-add.
// Clang cannot clone a template.
#if defined(__x86_64__) && !defined(__clang__)
#define TARMILL_WIDE_VECTORS [[gnu::target_clones("avx2", "default")]]
#else
#define TARMILL_WIDE_VECTORS
#endif

namespace tarmill::trainer::runners {
namespace {

/// A channels-last tensor seen as rows of `width` floats, in chunks that do not depend on the
/// thread count. A row holds several pixels if there are too few channels to fill SIMD vectors.
struct Rows {
  explicit Rows(const at::Tensor& x)
      : pixels(std::gcd(x.numel() / x.size(1),
                        std::bit_ceil(static_cast<std::uint32_t>(1 + 127 / x.size(1))))),
        width(pixels * x.size(1)),
        total(x.numel()),
        chunk(width * std::max<std::int64_t>(64, (1 << 16) / width)) {}

  [[nodiscard]] std::int64_t chunks() const { return (total + chunk - 1) / chunk; }

  [[nodiscard]] at::Tensor tile_to_row(const at::Tensor& channels) const {
    return channels.to(at::kFloat).repeat({pixels});
  }

  // Runs `work` on LibTorch's threads, which `at::parallel_for` does only if built with OpenMP.
  template <class Work>
  void for_each_chunk(const Work& work) const {
    const at::Tensor indices = at::arange(chunks());
    const auto loop = [&](char** data, const std::int64_t* strides, std::int64_t count,
                          std::int64_t /*rows*/) {
      for (std::int64_t i = 0; i < count; ++i) {
        const std::int64_t index = *reinterpret_cast<std::int64_t*>(data[0] + i * strides[0]);
        work(index, index * chunk, std::min(chunk, total - index * chunk));
      }
    };
    at::TensorIterator::borrowing_nullary_op(indices).for_each(loop, /*grain_size=*/1);
  }

  std::int64_t pixels;
  std::int64_t width;
  std::int64_t total;
  std::int64_t chunk;
};

bool has_fast_path(const at::Tensor& u, const at::Tensor& v) {
  const auto fits = [&](const at::Tensor& x) {
    return x.scalar_type() == u.scalar_type() && x.is_contiguous(at::MemoryFormat::ChannelsLast);
  };
  return u.is_cpu() && (u.scalar_type() == at::kFloat || u.scalar_type() == at::kBFloat16) &&
         fits(u) && fits(v);
}

// The kernels take a bfloat16 as its bits, since compilers vectorise these conversions and not
// those of `at::BFloat16`.
using Bf16Bits = std::uint16_t;

float load(float value) { return value; }
float load(Bf16Bits bits) { return std::bit_cast<float>(std::uint32_t{bits} << 16U); }

void store(float value, float& out) { out = value; }
// Rounds to the nearest even. Arithmetic gives no NaN whose lower bits could carry it away.
void store(float value, Bf16Bits& out) {
  const auto bits = std::bit_cast<std::uint32_t>(value);
  out = static_cast<Bf16Bits>((bits + 0x7FFFU + ((bits >> 16U) & 1U)) >> 16U);
}

// Calls `work` with the data of tensors of one type, as pointers to `float` or to `Bf16Bits`.
void with_data(const auto& work, const at::Tensor& first, const auto&... others) {
  if (first.scalar_type() == at::kFloat) {
    work(static_cast<float*>(first.data_ptr()), static_cast<float*>(others.data_ptr())...);
  } else {
    work(static_cast<Bf16Bits*>(first.data_ptr()), static_cast<Bf16Bits*>(others.data_ptr())...);
  }
}

template <class Element>
TARMILL_WIDE_VECTORS void add_rows(const Element* u, const Element* v, std::int64_t size,
                                   std::int64_t width, double* __restrict sums,
                                   double* __restrict products) {
  for (std::int64_t row = 0; row < size; row += width) {
    for (std::int64_t i = 0; i < width; ++i) {
      const double value = load(u[row + i]);
      sums[i] += value;
      products[i] += value * load(v[row + i]);
    }
  }
}

struct Coefficients {
  const float* a;
  const float* b;
  const float* c;
};

template <class Element>
TARMILL_WIDE_VECTORS void map_rows(const Element* u, const Element* v, std::int64_t size,
                                   std::int64_t width, Coefficients k, Element* __restrict out) {
  for (std::int64_t row = 0; row < size; row += width) {
    if (k.b == nullptr) {
      for (std::int64_t i = 0; i < width; ++i)
        store(k.a[i] * load(u[row + i]) + k.c[i], out[row + i]);
    } else {
      for (std::int64_t i = 0; i < width; ++i) {
        store(k.a[i] * load(u[row + i]) + (k.b[i] * load(v[row + i]) + k.c[i]), out[row + i]);
      }
    }
  }
}

}  // namespace

std::pair<at::Tensor, at::Tensor> channel_sums(const at::Tensor& u, const at::Tensor& v) {
  if (!has_fast_path(u, v)) {
    const auto total = [](const at::Tensor& x) { return x.sum({0, 2, 3}, false, at::kDouble); };
    return {total(u), total(u.to(at::kFloat) * v)};
  }
  const Rows rows(u);
  const at::Tensor parts = at::zeros({rows.chunks(), 2, rows.pixels, u.size(1)}, at::kDouble);
  rows.for_each_chunk([&](std::int64_t index, std::int64_t start, std::int64_t size) {
    double* const sums = parts.data_ptr<double>() + 2 * index * rows.width;
    with_data(
        [&](auto* left, auto* right) {
          add_rows(left + start, right + start, size, rows.width, sums, sums + rows.width);
        },
        u, v);
  });
  const at::Tensor both = parts.sum(at::IntArrayRef{0, 2});
  return {both[0], both[1]};
}

at::Tensor channel_affine(const at::Tensor& u, const at::Tensor& a, const at::Tensor& c,
                          const at::Tensor& v, const at::Tensor& b) {
  const at::Tensor& second = v.defined() ? v : u;
  if (!has_fast_path(u, second)) {
    const auto broadcast = [](const at::Tensor& x) { return x.to(at::kFloat).view({1, -1, 1, 1}); };
    const at::Tensor result = (u * broadcast(a)).add_(broadcast(c));
    return (v.defined() ? result.addcmul_(v, broadcast(b)) : result).to(u.scalar_type());
  }
  const Rows rows(u);
  const std::array rowwise{rows.tile_to_row(a), v.defined() ? rows.tile_to_row(b) : b,
                           rows.tile_to_row(c)};
  const Coefficients k{.a = rowwise[0].const_data_ptr<float>(),
                       .b = v.defined() ? rowwise[1].const_data_ptr<float>() : nullptr,
                       .c = rowwise[2].const_data_ptr<float>()};
  at::Tensor result = at::empty_like(u);
  rows.for_each_chunk([&](std::int64_t /*index*/, std::int64_t start, std::int64_t size) {
    with_data(
        [&](auto* left, auto* right, auto* out) {
          map_rows(left + start, right + start, size, rows.width, k, out + start);
        },
        u, second, result);
  });
  return result;
}

}  // namespace tarmill::trainer::runners
