#include "common/base/encoding.h"

#include "tests/support/support.h"

namespace tarmill {

TEST(Encoding, TextReadsAlikeAsEditorsAndSpreadsheetsSaveIt) {
  for (const auto& [saved, encoding] :
       std::initializer_list<std::pair<std::string_view, std::string>>{
           {"é,€\r\n", "UTF-8"},
           {"\xEF\xBB\xBFé,€\r\n", "UTF-8"},
           {"\xE9,\x80\r\n", "Windows-1252"},
           {{"\xFF\xFE\xE9\0,\0\xAC\x20\r\0\n\0", 12}, "UTF-16LE"},
           {{"\xE9\0,\0\xAC\x20\r\0\n\0", 10}, "UTF-16LE"},
           {{"\xFE\xFF\0\xE9\0,\x20\xAC\0\r\0\n", 12}, "UTF-16BE"}}) {
    const DecodedText decoded = decode_text(bytes_of(saved));
    EXPECT_EQ(decoded.text, "é,€\r\n");
    EXPECT_EQ(decoded.encoding, encoding);
    EXPECT_EQ(decoded.line_not_unicode, encoding == "Windows-1252" ? 1 : 0);
  }
}

TEST(Encoding, ANamedEncodingIsTheOnlyOneTried) {
  EXPECT_EQ(decode_text(bytes_of("\x94\x4C"), "shift_jis").text, "猫");
  EXPECT_EQ(message_of<DataError>([] { return decode_text(bytes_of("a\nb\n\xE9\n"), "utf-8"); }),
            "line 3 is not text in utf-8");
  EXPECT_FALSE(is_known_encoding("klingon"));
}

TEST(Encoding, BinaryDataIsRefused) {
  EXPECT_THROW((void)decode_text(bytes_of(std::string_view{"PK\3\4\0\0", 6})), DataError);
}

}  // namespace tarmill
