#include "common/base/text.h"

#include <array>

#include "tests/support/support.h"

namespace tarmill {

TEST(Text, OnlyACloseWordIsSuggested) {
  constexpr auto kKnown =
      std::to_array<std::string_view>({"flip", "elastic", "lr", "min", "micro"});
  for (const auto& [typed, meant] : {std::pair("filp", "flip"),
                                     {"FLIP", "flip"},
                                     {"elastik", "elastic"},
                                     {"minimum", "min"},
                                     {"mirco", "micro"}}) {
    EXPECT_EQ(did_you_mean(typed, kKnown), fmt::format(" Did you mean '{}'?", meant));
  }
  for (const auto* typed : {"mixup", "early_stop", "wd", "x", ""})
    EXPECT_EQ(did_you_mean(typed, kKnown), "") << typed;
}

TEST(Text, ACountAgreesWithItsNoun) {
  EXPECT_EQ(count_of(1, "class"), "1 class");
  EXPECT_EQ(count_of(1000, "class"), "1,000 classes");
  EXPECT_EQ(count_of(0, "shard"), "0 shards");
}

}  // namespace tarmill
