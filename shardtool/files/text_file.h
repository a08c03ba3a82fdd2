#pragma once

#include <optional>
#include <string>
#include <vector>

#include "shardtool/files/source_file.h"

namespace tarmill::shardtool::files {

struct DecodedText {
  std::string text;         // In UTF-8, with no byte order mark, and with its own line ends.
  bool was_unicode = true;  // If not, the bytes were taken for Windows-1252, which is a guess.
};

/// Decodes UTF-8, UTF-16 or Windows-1252, as editors and spreadsheets save them. Returns nothing if
/// the bytes are not text.
[[nodiscard]] std::optional<DecodedText> decode_text(Bytes bytes);

/// Whether the file is text, with at least two lines that are not blank.
[[nodiscard]] bool has_several_lines(const SourceFile& file);

/// Reads and decodes a file. Throws `DataError` if it is not text.
[[nodiscard]] DecodedText read_verbatim(const SourceFile& file);

[[nodiscard]] std::string with_unix_line_ends(std::string_view text);

/// The text of `read_verbatim`, with `\n` line ends.
[[nodiscard]] std::string read_text(const SourceFile& file);

/// The file's lines, stripped, without the empty ones.
[[nodiscard]] std::vector<std::string> read_lines(const SourceFile& file);

/// Removes white space from both ends, including no-break and zero-width spaces.
[[nodiscard]] std::string_view stripped(std::string_view text);

}  // namespace tarmill::shardtool::files
