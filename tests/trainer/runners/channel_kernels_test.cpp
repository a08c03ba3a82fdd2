#include "trainer/runners/channel_kernels.h"

#include "tests/support/tensors.h"

namespace tarmill::trainer::runners {

TEST(ChannelKernels, InBfloat16GiveTheResultsOfFloat32RoundedOnce) {
  at::manual_seed(0);
  const auto noise = [] {
    return at::randn({9, 37, 5, 7}).to(at::kBFloat16).contiguous(at::MemoryFormat::ChannelsLast);
  };
  const at::Tensor u = noise();
  const at::Tensor v = noise();
  const at::Tensor k = at::randn({3, 37});
  const at::Tensor wide_u = u.to(at::kFloat);
  const at::Tensor wide_v = v.to(at::kFloat);
  EXPECT_TRUE(channel_sums(u, v).first.equal(channel_sums(wide_u, wide_v).first));
  EXPECT_TRUE(channel_sums(u, v).second.equal(channel_sums(wide_u, wide_v).second));
  EXPECT_TRUE(channel_affine(u, k[0], k[1], v, k[2])
                  .equal(channel_affine(wide_u, k[0], k[1], wide_v, k[2]).to(at::kBFloat16)));
  EXPECT_TRUE(channel_affine(u, k[0], k[1] * NAN).isnan().all().item<bool>());
}

}  // namespace tarmill::trainer::runners
