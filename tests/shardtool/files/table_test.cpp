#include "shardtool/files/table.h"

#include "common/base/text.h"
#include "tests/fuzz/table.h"
#include "tests/support/support.h"

namespace tarmill::shardtool::files {

TEST(Table, QuotedCellsHoldDelimitersQuotesAndLineEnds) {
  EXPECT_THAT(split_table("\"a,b\", \"say \"\"hi\"\"\"\n\"two\nlines\",5\" disk", ','),
              ElementsAre(Row{"a,b", "say \"hi\""}, Row{"two\nlines", "5\" disk"}));
}

TEST(Table, EmptyCellsKeepTheirColumnsAndEmptyRowsGo) {
  EXPECT_THAT(split_table("\ta\u00A0\t\t b\t\t\n\n\t\t\nc\t", '\t'),
              ElementsAre(Row{"", "a", "", "b"}, Row{"c"}));
}

TEST(Table, VerbatimCellsKeepQuotesThatDoNotEncloseThem) {
  EXPECT_THAT(split_table_verbatim("a\t\"Hi\" she said\r\nb\t\"open\rc\t 5 inch \t\t", '\t'),
              ElementsAre(Row{"a", "\"Hi\" she said"}, Row{"b", "\"open"}, Row{"c", "5 inch"}));
}

TEST(Table, TheLastVerbatimCellTakesTheSurplus) {
  EXPECT_THAT(split_table_verbatim("a,\"red\", green,blue,,\nb,\"x,y\"", ',', 2),
              ElementsAre(Row{"a", "\"red\", green,blue"}, Row{"b", "x,y"}));
}

TEST(Table, AnyQuotedCellReadsBackVerbatim) {
  constexpr std::string_view kCharacters = "\",\r\n a";
  for (int seed = 0; seed < 2000; ++seed) {
    Random random = random_for(seed);
    std::vector<Row> rows(1 + random.below(3U), Row(1 + random.below(3U)));
    std::string text;
    for (Row& row : rows) {
      for (std::string& cell : row) {
        cell.resize(1 + random.below(6U));
        for (char& c : cell) c = kCharacters[random.below(kCharacters.size())];
        text += fmt::format("\"{}\"{}", replaced(cell, "\"", "\"\""),
                            &cell == &row.back() ? "\r\n" : ",");
      }
    }
    ASSERT_EQ(split_table_verbatim(text, ','), rows) << text;
  }
}

TEST(Table, JsonLinesBecomeRowsUnderTheirKeys) {
  const std::string text = R"({"file": "a", "text": [" \"NaN\"\n", "\u00e9"], "n": NaN})"
                           "\n\n"
                           R"({"n": 3, "file": "b", "more": {"x": -Infinity}})";
  EXPECT_THAT(split_json_lines(text, "list", 1),
              ElementsAre(Row{"file", "text", "n", "more"}, Row{"a", " \"NaN\"\n", ""},
                          Row{"a", "é", ""}, Row{"b", "", "3", R"({"x":null})"}));
  EXPECT_THAT(message_of<DataError>([] { return split_json_lines("{}\n\n{\"cut", "list"); }),
              HasSubstr("list: line 3 is not a JSON object"));
}

TEST(Table, DamagedTextIsParsedOrRefused) {
  constexpr std::string_view kCharacters = "\"\\,[]{}:\r\n N\xC3";
  int refused = 0;
  for (int seed = 0; seed < 5000; ++seed) {
    Random random = random_for(seed);
    std::string text = R"({"a": ["b", "\"c"], "d": NaN})";
    for (int i = random.below(4); i > 0; --i)
      text[random.below(text.size())] = kCharacters[random.below(kCharacters.size())];
    if (random.below(4) == 0) text.resize(random.below(text.size()));
    refused += take_table(bytes_of(text)) ? 0 : 1;
  }
  EXPECT_GT(refused, 0);
}

TEST(Table, DeepJsonDoesNotExhaustTheStack) {
  const std::string deep = std::string(200'000, '[') + std::string(200'000, ']');
  EXPECT_EQ(split_json_lines(R"({"a": "b", "c": )" + deep + "}", "list").at(1).at(0), "b");
}

}  // namespace tarmill::shardtool::files
