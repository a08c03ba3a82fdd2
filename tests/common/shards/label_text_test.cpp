#include "common/shards/label_text.h"

#include "tests/fuzz/parsers.h"
#include "tests/support/support.h"

namespace tarmill::shards {
namespace {

std::optional<std::string> label_text(std::string_view json) {
  const auto label = label_in_json(json, "label");
  return label ? std::optional(label->text) : std::nullopt;
}

}  // namespace

TEST(Labels, OnlyATopLevelValueCounts) {
  EXPECT_EQ(label_text(R"({"a": {"label": 1}, "label": 7, "b": "label"})"), "7");
  EXPECT_EQ(label_text(R"({"label": [7]})"), "");
  EXPECT_EQ(label_text(R"([{"label": 7}])"), std::nullopt);
  EXPECT_EQ(label_text(R"({"label": 7} and more)"), std::nullopt);
  EXPECT_EQ(label_text("[\"label\"," + std::string(kMaxTextBytes, '[')), std::nullopt);
}

TEST(Labels, WholeNumbersMayBeWrittenAsFloats) {
  for (const std::string_view three : {"3", "+3", "03", "3.", "3.0", "3.000", "3,0", "3.0e+00"})
    EXPECT_EQ(parse_label(three), 3) << three;
  for (const std::string_view other :
       {"", "3.5", "3,000", "-1", "-1.0", "1e9", "inf", "nan", "0x3"})
    EXPECT_EQ(parse_label(other), std::nullopt) << other;
}

TEST(Labels, OnlyBareDigitsArePlain) {
  const auto read = [](std::string_view stored, std::string_view json_key = "") {
    const LabelText label = label_in_member(bytes_of(stored), "x", json_key).value_or(LabelText());
    return std::pair(label.text, label.is_plain);
  };
  using testing::Pair;
  EXPECT_THAT(read(" 3\r\n"), Pair("3", true));
  EXPECT_THAT(read("3.0"), Pair("3.0", false));
  EXPECT_THAT(read("\xEF\xBB\xBF"
                   "3"),
              Pair("3", false));
  EXPECT_THAT(read({"\xFF\xFE"
                    "3\0\r\0\n\0",
                    8}),
              Pair("3", false));
  EXPECT_THAT(read(R"({"a": 3})", "a"), Pair("3", true));
  EXPECT_THAT(read(R"({"a": 3.0})", "a"), Pair("3", false));
  EXPECT_THAT(read(R"({"a": "3"})", "a"), Pair("3", false));
  // The binary numbers 51 are no text.
  EXPECT_THAT(read({"3\0", 2}), Pair("", false));
  EXPECT_THAT(read({"3\0\0\0", 4}), Pair("", false));
}

TEST(Labels, MutantsAreReadAsAWholeParseWouldReadThem) {
  const ByteView json = bytes_of(R"({"a": {"label": [1, 2.5]}, "label": 123456, "b": null})");
  Random random = random_for(0);
  int accepted = 0;
  for (int i = 0; i < 20'000; ++i)
    accepted += take_label(mutated({json.begin(), json.end()}, random)) ? 1 : 0;
  EXPECT_GT(accepted, 100);
}

}  // namespace tarmill::shards
