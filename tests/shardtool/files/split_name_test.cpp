#include "shardtool/files/split_name.h"

#include "tests/support/support.h"

namespace tarmill::shardtool::files {

TEST(SplitName, KnowsTheWordsInAnyDress) {
  for (const auto* name : {"train", "Training Set", "TRAIN_IMAGES", "trainset", "train2017",
                           "TrainData", "1-train", "train_val", "train_v2"})
    EXPECT_EQ(plain_split(name), SplitKind::train) << name;
  for (const auto* name : {"val", "Valid", "validation-set", "valImages", "dev", "eval", "val_256"})
    EXPECT_EQ(plain_split(name), SplitKind::val) << name;
  for (const auto* name : {"test", "Testing", "test_set", "testdata", "test1"})
    EXPECT_EQ(plain_split(name), SplitKind::test) << name;
}

TEST(SplitName, OtherWordsQualifyOrRuleOut) {
  EXPECT_EQ(parse_split_name("seg_train_images").value_or(SplitName()).qualifier, "seg");
  EXPECT_EQ(plain_split("bullet_train"), std::nullopt);
  for (const auto* name : {"valley", "trainer", "contest", "devil", "valé", "train_test_split", ""})
    EXPECT_FALSE(parse_split_name(name)) << name;
}

}  // namespace tarmill::shardtool::files
