#include "shardtool/files/table.h"

#include "common/base/text.h"
#include "tests/support/support.h"

namespace tarmill::shardtool::files {
namespace {

using Cells = std::vector<std::string>;

std::vector<Cells> cells_of(const std::vector<Row>& rows) {
  std::vector<Cells> cells(rows.size());
  std::ranges::transform(rows, cells.begin(), &Row::cells);
  return cells;
}

}  // namespace

TEST(Table, QuotedCellsHoldDelimitersQuotesAndLineEnds) {
  EXPECT_THAT(cells_of(split_table("\"a,b\", \"say \"\"hi\"\"\"\n\"two\nlines\",5\" disk", ',')),
              ElementsAre(Cells{"a,b", "say \"hi\""}, Cells{"two\nlines", "5\" disk"}));
}

TEST(Table, EmptyCellsKeepTheirColumnsAndEmptyRowsGo) {
  EXPECT_THAT(cells_of(split_table("\ta\u00A0\t\t b\t\t\n\n\t\t\nc\t", '\t')),
              ElementsAre(Cells{"", "a", "", "b"}, Cells{"c"}));
}

TEST(Table, CellsKeepQuotesThatDoNotEncloseThem) {
  EXPECT_THAT(
      cells_of(split_table("a\t\"Hi\" she said\r\nb\t\"open\rc\t 5 inch \t\t", '\t')),
      ElementsAre(Cells{"a", "\"Hi\" she said"}, Cells{"b", "\"open"}, Cells{"c", "5 inch"}));
}

TEST(Table, RowsKnowTheirLinesAndTheirOpenQuotes) {
  const std::vector<Row> rows = split_table("a\r\n\r\n\"b\nc\",d\re,\"f\ng,\"h\" i\n", ',');
  std::vector<std::pair<std::size_t, std::optional<std::uint32_t>>> found;
  found.reserve(rows.size());
  for (const Row& row : rows) found.emplace_back(row.line, row.open_quote);
  using testing::Pair;
  EXPECT_THAT(found, ElementsAre(Pair(1, std::nullopt), Pair(3, std::nullopt), Pair(5, 1),
                                 Pair(6, std::nullopt)));
}

TEST(Table, TheLastCellTakesTheSurplus) {
  EXPECT_THAT(cells_of(split_table("a,\"red\", green,blue,,\nb,\"x,y\"", ',', 2)),
              ElementsAre(Cells{"a", "\"red\", green,blue"}, Cells{"b", "x,y"}));
}

TEST(Table, AnyQuotedCellReadsBackVerbatim) {
  constexpr std::string_view kCharacters = "\",\r\n a";
  for (int seed = 0; seed < 2000; ++seed) {
    Random random = random_for(seed);
    std::vector<Cells> rows(1 + random.below(3U), Cells(1 + random.below(3U)));
    std::string text;
    for (Cells& row : rows) {
      for (std::string& cell : row) {
        cell.resize(1 + random.below(6U));
        for (char& c : cell) c = kCharacters[random.below(kCharacters.size())];
        if (&cell == &row.back()) cell += 'a';  // A blank cell there is left out.
        text += fmt::format("\"{}\"{}", replaced(cell, "\"", "\"\""),
                            &cell == &row.back() ? "\r\n" : ",");
      }
    }
    ASSERT_EQ(cells_of(split_table(text, ',')), rows) << text;
  }
}

TEST(Table, JsonLinesBecomeRowsUnderTheirKeys) {
  const std::string text = R"({"file": "a", "text": [" \"NaN\"\n", "\u00e9"], "n": NaN})"
                           "\n\n"
                           R"({"n": 3, "file": "b", "more": {"x": -Infinity}})";
  EXPECT_THAT(cells_of(split_json_lines(text, "list", 1)),
              ElementsAre(Cells{"file", "text", "n", "more"}, Cells{"a", " \"NaN\"\n", ""},
                          Cells{"a", "é", ""}, Cells{"b", "", "3", R"({"x":null})"}));
  EXPECT_THAT(message_of<DataError>([] { return split_json_lines("{}\n\n{\"cut", "list"); }),
              HasSubstr("list: line 3 is not a JSON object"));
}

TEST(Table, DeepJsonDoesNotExhaustTheStack) {
  const std::string deep = std::string(200'000, '[') + std::string(200'000, ']');
  EXPECT_EQ(split_json_lines(R"({"a": "b", "c": )" + deep + "}", "list").at(1)[0], "b");
}

}  // namespace tarmill::shardtool::files
