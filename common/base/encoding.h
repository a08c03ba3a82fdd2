#pragma once

#include <string>

#include "common/base/bytes.h"

namespace tarmill {

struct DecodedText {
  std::string text;  // In UTF-8, with no byte order mark, and with its own line ends.
  std::string encoding;
  /// If the encoding is a guess, the first line that is not Unicode. Otherwise 0.
  std::size_t line_not_unicode = 0;
};

/// Converts from `encoding`, which is any name that iconv knows. If that is empty, the text may be
/// UTF-8, UTF-16 or Windows-1252, as editors and spreadsheets save it. Throws `DataError`, which
/// names a line and no file, if the bytes are no such text.
[[nodiscard]] DecodedText decode_text(ByteView bytes, const std::string& encoding = "");

[[nodiscard]] bool is_known_encoding(const std::string& name);

}  // namespace tarmill
