#include "common/shards/json_member.h"

#include <cmath>

#include "tests/fuzz/parsers.h"
#include "tests/support/support.h"

namespace tarmill::shards {

TEST(JsonMember, NonFiniteNumbersAreToldFromNullsAndText) {
  const std::string_view text = R"({"a": null, "b": "NaN\\", "c": {"d": NaN}, "e": -Infinity})";
  EXPECT_TRUE(std::holds_alternative<std::monostate>(find_in_json(text, "a")));
  EXPECT_EQ(std::get<std::string>(find_in_json(text, "b")), "NaN\\");
  EXPECT_TRUE(std::isnan(std::get<double>(find_in_json(text, "c.d"))));
  EXPECT_EQ(std::get<double>(find_in_json(text, "e")), -HUGE_VAL);
  EXPECT_THROW((void)find_in_json(R"({"a": NaNa})", "a"), DataError);
}

TEST(JsonMember, MutantsAreReadAsAWholeParseWouldReadThem) {
  const Bytes sound = read_file(TESTS_FOLDER "/fuzz/seeds/json/object");
  Random random = random_for(0);
  int accepted = 0;
  for (int i = 0; i < 10'000; ++i) accepted += take_json(mutated(sound, random)) ? 1 : 0;
  EXPECT_GT(accepted, 100);
}

}  // namespace tarmill::shards
