#include "common/image/colour.h"

#include <hwy/targets.h>

#include "common/base/hash.h"
#include "tests/support/images.h"

namespace tarmill::image {

// The kernel's single precision is just enough, and few colours would show a wrong rounding.
TEST(Colour, TheHueOfEveryColourIsPinnedOnEveryInstructionSet) {
  Image in({4096, 4096});
  for (std::size_t i = 0; i < in.pixels.size(); ++i) {
    in.pixels[i] = static_cast<std::uint8_t>(i / kChannels >> (8 * (i % kChannels)));
  }
  Image out(in.size);
  for (const std::int64_t target : hwy::SupportedAndGeneratedTargets()) {
    hwy::SetSupportedTargetsForTest(target);
    shift_hue(in.view(), 0.251, out.view());
    EXPECT_EQ(format_hash(hash_bytes(out.pixels)), "ea0accfea2800fc1") << hwy::TargetName(target);
  }
  hwy::SetSupportedTargetsForTest(0);
}

}  // namespace tarmill::image
