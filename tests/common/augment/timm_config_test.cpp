#include "common/augment/timm_config.h"

#include "tests/support/support.h"

namespace tarmill::augment {
namespace {

TimmConfig timm_config_of(const char* text) {
  recipe::Value value = recipe::Value::scalar(text);
  return read_timm_config(recipe::Setting(value, "config"));
}

}  // namespace

TEST(TimmConfig, ReadsEveryFieldInAnyOrder) {
  using testing::FieldsAre;
  EXPECT_THAT(timm_config_of("rand"), FieldsAre(10, 0, 10, 2, 0.5, false));
  EXPECT_THAT(timm_config_of("rand-inc1-p0.25-mmax15-n3-mstd0.5-m12"),
              FieldsAre(12, 0.5, 15, 3, 0.25, true));
}

TEST(TimmConfig, RefusesWhatItCannotFollow) {
  const auto error_for = [](const char* text) {
    return message_of<UsageError>([&] { return timm_config_of(text); });
  };
  EXPECT_THAT(error_for("augmix-m5"), HasSubstr("such as rand-m9-mstd0.5-inc1"));
  EXPECT_THAT(error_for("-"), HasSubstr("such as rand-m9-mstd0.5-inc1"));
  EXPECT_THAT(error_for("rand-t3a"), HasSubstr("the field 't3a' is not supported"));
  EXPECT_THAT(error_for("rand-mstdinf"), HasSubstr("the field 'mstdinf' is not supported"));
  EXPECT_THAT(error_for("rand-m9-"), HasSubstr("the field '' is not supported"));
  EXPECT_THAT(error_for("rand-m"), HasSubstr("config, field m: expected a whole number"));
  EXPECT_THAT(error_for("rand-n9"), HasSubstr("field n: expected a whole number from 0 to 8"));
  EXPECT_THAT(error_for("rand-inc0"), HasSubstr("timm reads even inc0 as inc1"));
  EXPECT_THAT(error_for("rand-m9-m7"), HasSubstr("field m: it is given twice"));
}

}  // namespace tarmill::augment
