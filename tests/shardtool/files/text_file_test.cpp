#include "shardtool/files/text_file.h"

#include "tests/shardtool/source_folder.h"

namespace tarmill::shardtool::files {

TEST(TextFile, LinesEndInAnyWay) {
  SourceFolder folder;
  EXPECT_THAT(read_lines(folder.add_text("list.txt", "a\r\n b\u00A0\r\rc\n")),
              ElementsAre("a", "b", "c"));
}

TEST(TextFile, ABinaryFileIsRefused) {
  SourceFolder folder;
  const SourceFile file = folder.add_text("list.xlsx", {"PK\3\4\0\0", 6});
  EXPECT_THAT(message_of<DataError>([&] { return read_text(file); }),
              HasSubstr("list.xlsx: is not a text file"));
}

}  // namespace tarmill::shardtool::files
