#include "shardtool/sources/image_list.h"

#include "tests/fuzz/table.h"
#include "tests/shardtool/source_folder.h"

namespace tarmill::shardtool::sources {
namespace {

// Reads a list beside a.jpg and "b 2.jpg", and returns each row as NAME|LABEL|SPLIT.
std::vector<std::string> rows_in(std::string_view text) {
  SourceFolder folder;
  folder.add_images({"a.jpg", "b 2.jpg"});
  const files::SourceFile list = folder.add_text("list.csv", text);
  const files::FileTree tree = folder.tree({"list.csv"});
  WarningCounts warnings;
  const ImageList listed =
      read_image_list(list, ImageFinder(tree, list), ListEvidence::named, {}, warnings)
          .value_or(ImageList());
  std::vector<std::string> rows;
  rows.reserve(listed.images.size());
  for (const ListedImage& row : listed.images)
    rows.push_back(fmt::format("{}|{}|{}", row.name, row.label, row.split));
  return rows;
}

}  // namespace

TEST(ImageList, FindsTheDelimiterAndTheColumns) {
  for (const std::string_view text :
       {"a.jpg,cat\nb 2.jpg,big dog", "cat;a.jpg\nbig dog;b 2.jpg", "a.jpg\tcat\nb 2.jpg\tbig dog",
        "a.jpg|cat\nb 2.jpg|big dog", "a.jpg cat\nb 2.jpg  big dog",
        "size,Category,file\n7,cat,a.jpg\n7,big dog,b 2.jpg",
        "My pets\n\nfile,animal\na.jpg,cat\n# later, outdoors\nb 2.jpg,big dog"}) {
    EXPECT_THAT(rows_in(text), ElementsAre("a.jpg|cat|", "b 2.jpg|big dog|")) << text;
  }
}

TEST(ImageList, KeepsSplitsAndIncompleteRows) {
  EXPECT_THAT(rows_in("file,label,split\ngone.jpg,1,train\na.jpg,2,VAL\nb 2.jpg,,train"),
              ElementsAre("gone.jpg|1|train", "a.jpg|2|VAL", "b 2.jpg||train"));
}

TEST(ImageList, RefusesToGuessALabel) {
  EXPECT_THROW(rows_in("a.jpg,cat,black\nb 2.jpg,dog,brown"), DataError);
  EXPECT_THROW(rows_in("file,label\na.jpg,cat\nb 2.jpg,dog, brown"), DataError);
}

TEST(ImageList, DamagedListsAreReadOrRefusedByLine) {
  constexpr std::string_view kCharacters = "\"\\,[]{}:\r\n N\xC3";
  constexpr int kLists = 300;
  int read = 0;
  for (int seed = 0; seed < kLists; ++seed) {
    Random random = random_for(seed);
    std::string text = seed % 2 == 0 ? R"({"file": "0.jpg", "text": ["b", "\"c"], "label": NaN})"
                                     : "file,label,note\n0.jpg,a,\"b, c\"\n1,2.0,\n";
    for (int i = random.below(4); i > 0; --i)
      text[random.below(text.size())] = kCharacters[random.below(kCharacters.size())];
    if (random.below(4) == 0) text.resize(random.below(text.size()));
    read += take_table(bytes_of(text)) ? 1 : 0;
  }
  EXPECT_GT(read, 0);
  EXPECT_LT(read, kLists);
}

}  // namespace tarmill::shardtool::sources
