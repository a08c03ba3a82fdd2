#include "shardtool/files/text_file.h"

#include "tests/shardtool/source_folder.h"

namespace tarmill::shardtool::files {

TEST(TextFile, EveryEncodingAndLineEndReadsAlike) {
  SourceFolder folder;
  for (const std::string_view saved : std::initializer_list<std::string_view>{
           "é,€\n",
           "\xEF\xBB\xBFé,€\r\n",
           "\xE9,\x80\r",                              // Windows-1252
           {"\xFF\xFE\xE9\0,\0\xAC\x20\r\0\n\0", 12},  // UTF-16LE
           {"\xFE\xFF\0\xE9\0,\x20\xAC\0\n", 10}}) {   // UTF-16BE
    EXPECT_EQ(read_text(folder.add_text("list.csv", saved)), "é,€\n");
  }
}

TEST(TextFile, ABinaryFileIsRefused) {
  SourceFolder folder;
  const SourceFile file = folder.add_text("list.xlsx", {"PK\3\4\0\0", 6});
  EXPECT_THAT(message_of<DataError>([&] { return read_text(file); }),
              HasSubstr("list.xlsx: is not a text file"));
}

TEST(TextFile, DecodingKeepsLineEndsAndOwnsUpToAGuess) {
  const auto decoded = [](std::string_view saved) {
    const DecodedText text = decode_text({saved.begin(), saved.end()}).value_or(DecodedText());
    return std::pair(text.text, text.was_unicode);
  };
  EXPECT_THAT(decoded("\xEF\xBB\xBF é\r\n"), testing::Pair(" é\r\n", true));
  EXPECT_THAT(decoded(" \xE9\r\n"), testing::Pair(" é\r\n", false));
}

}  // namespace tarmill::shardtool::files
