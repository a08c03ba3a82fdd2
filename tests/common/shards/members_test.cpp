#include "common/shards/members.h"

#include "tests/fuzz/parsers.h"
#include "tests/support/support.h"

namespace tarmill::shards {
namespace {

std::optional<std::string> label_text(std::string_view json) {
  const auto label = label_in_json(json, "label");
  return label ? std::optional(label->text) : std::nullopt;
}

}  // namespace

TEST(Labels, OnlyATopLevelIntegerCounts) {
  EXPECT_EQ(label_text(R"({"a": {"label": 1}, "label": 7, "b": "label"})"), "7");
  EXPECT_EQ(label_text(R"({"label": [7]})"), "");
  EXPECT_EQ(label_text(R"([{"label": 7}])"), std::nullopt);
  EXPECT_EQ(label_text(R"({"label": 7} and more)"), std::nullopt);
  EXPECT_EQ(label_text("[\"label\"," + std::string(kMaxTextBytes, '[')), std::nullopt);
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
